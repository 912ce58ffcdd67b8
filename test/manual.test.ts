import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { expect, test } from 'vitest';
import { buildProgram } from '../src/cli/main.ts';
import { shippedPath } from '../src/lib/package.ts';

const read = (path) => readFileSync(resolve(shippedPath(), path), 'utf8');
const prose = (path) => read(path).replace(/^ *```[\s\S]*?^ *```/gm, '');
const PAGES = readdirSync(shippedPath('docs'), { recursive: true }).flatMap((name) =>
  name.endsWith('.md') ? `docs/${name}` : [],
);

function leavesOf(command, words = []) {
  if (command.commands.length > 0) return command.commands.flatMap((each) => leavesOf(each, [...words, each.name()]));
  return [{ name: words.join(' '), flags: command.options.map(({ long }) => long) }];
}

test('the reference has every command with every flag', () => {
  const usages = read('docs/reference/commands.md').match(/(?<=`)[a-z][^`\n]*(?=`)/g);
  const missing = leavesOf(buildProgram(() => {})).flatMap(({ name, flags }) => {
    const own = usages.filter((usage) => `${usage} `.startsWith(`${name} `));
    const shown = ['--json', '--json-v1', '--workspace', ...(own.join(' ').match(/--[a-z-]+/g) ?? [])];
    return own.length === 0 ? name : flags.filter((flag) => !shown.includes(flag)).map((flag) => `${name} ${flag}`);
  });
  expect(missing).toEqual([]);
});

test('the README lists every page', () => {
  expect(PAGES.filter((page) => !read('README.md').includes(`(${page})`))).toEqual([]);
});

test('every link leads to a file, and to a heading in it', () => {
  const anchorsOf = (path) =>
    prose(path)
      .match(/(?<=^#+ ).+/gm)
      .map((heading) =>
        heading
          .toLowerCase()
          .replace(/[^\w -]/g, '')
          .replaceAll(' ', '-'),
      );
  const dead = ['README.md', 'SECURITY.md', 'CONTRIBUTING.md', 'CHANGELOG.md', 'bench/README.md', ...PAGES].flatMap(
    (page) =>
      [...prose(page).matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)\)/g)].flatMap(([link, file, anchor]) => {
        const target = file ? resolve(shippedPath(dirname(page)), file) : shippedPath(page);
        return existsSync(target) && (!anchor || anchorsOf(target).includes(anchor)) ? [] : `${page}: ${link}`;
      }),
  );
  expect(dead).toEqual([]);
});
