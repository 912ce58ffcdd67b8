import { setTimeout as sleep } from 'node:timers/promises';
import { resolvePath } from '../config/paths.ts';
import type { Env } from '../config/variables.ts';
import { UsageError } from '../lib/errors.ts';
import { toShellWord } from '../lib/shell-quote.ts';
import { attemptCommand, FILE_MARK, requireCommand, type ServiceManager } from './manager.ts';

const LABEL = 'tiergate';
const NO_SESSION = 'It needs this user to be logged in at the screen. Log in there, and run this without `sudo`.';
const STOP_DEADLINE_MS = 120_000;

const toXml = (text: string) => text.replace(/[&<>\r]/g, (character) => `&#${character.charCodeAt(0)};`);
const toElement = (text: string) => `<string>${toXml(text)}</string>`;

/** The texts of the keys and strings in the array or dictionary that `key` names. */
function readTexts(plist: string, key: string): string[] {
  const [, inside = ''] = new RegExp(`<key>${key}</key>(.*?)</(?:array|dict)>`, 's').exec(plist) ?? [];
  return [...inside.matchAll(/<(?:key|string)>([^<]*)/g)].map(([, text = '']) =>
    text.replace(/&#(\d+);/g, (_, code) => String.fromCharCode(Number(code))),
  );
}

export function openLaunchd(env: Env): ServiceManager {
  const file = resolvePath(`~/Library/LaunchAgents/${LABEL}.plist`, '.', env);
  const log = resolvePath(`~/Library/Logs/${LABEL}.log`, '.', env);
  const domain = `gui/${process.getuid?.()}`;
  const target = `${domain}/${LABEL}`;
  const print = () => attemptCommand(['launchctl', 'print', target], env);
  return {
    name: 'launchd',
    file,
    logCommand: `tail ${toShellWord(log)}`,
    format: ({ command, env: variables }, { stopSeconds }) =>
      [
        '<?xml version="1.0" encoding="UTF-8"?>',
        '<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">',
        `<!-- ${FILE_MARK} -->`,
        '<plist version="1.0">',
        '<dict>',
        `  <key>Label</key>${toElement(LABEL)}`,
        '  <key>ProgramArguments</key>',
        '  <array>',
        ...command.map((word) => `    ${toElement(word)}`),
        '  </array>',
        '  <key>EnvironmentVariables</key>',
        '  <dict>',
        ...Object.entries(variables).map(([name, value]) => `    <key>${toXml(name)}</key>${toElement(value)}`),
        '  </dict>',
        '  <key>RunAtLoad</key><true/>',
        '  <key>KeepAlive</key><true/>',
        // Otherwise launchd throttles its CPU and disk, while a person waits for the reply.
        `  <key>ProcessType</key>${toElement('Interactive')}`,
        `  <key>ExitTimeOut</key><integer>${stopSeconds}</integer>`,
        `  <key>StandardOutPath</key>${toElement(log)}`,
        `  <key>StandardErrorPath</key>${toElement(log)}`,
        '</dict>',
        '</plist>',
        '',
      ].join('\n'),
    parse(plist) {
      const pairs = readTexts(plist, 'EnvironmentVariables');
      return {
        command: readTexts(plist, 'ProgramArguments'),
        env: Object.fromEntries(pairs.flatMap((name, index) => (index % 2 ? [] : [[name, pairs[index + 1] ?? '']]))),
      };
    },
    readState() {
      const disabled = requireCommand(['launchctl', 'print-disabled', domain], env, NO_SESSION);
      return {
        isRunning: /^\s*pid = \d+$/m.test(print().stdout),
        startsAtLogin: !new RegExp(`"${LABEL}" => (?:disabled|true)`).test(disabled),
      };
    },
    start() {
      requireCommand(['launchctl', 'enable', target], env);
      requireCommand(['launchctl', 'bootstrap', domain, file], env);
    },
    async stop() {
      // `bootout` may return before the process ends, and until then `bootstrap` fails.
      const { problem } = attemptCommand(['launchctl', 'bootout', target], env);
      for (const deadline = Date.now() + STOP_DEADLINE_MS; print().ok; await sleep(100)) {
        if (Date.now() > deadline)
          throw new UsageError(`\`launchctl bootout ${target}\` did not stop it (${problem}).`);
      }
    },
  };
}
