// A stand-in for a scanner. It reports each `eval(` and `exec(` in src, and exits 1 if there is one.
const fs = require('node:fs');
const { pathToFileURL } = require('node:url');

const RULES = ['eval', 'exec'];
const results = fs
  .readdirSync('src', { recursive: true })
  .filter((name) => fs.statSync(`src/${name}`).isFile())
  .flatMap((name) =>
    fs
      .readFileSync(`src/${name}`, 'utf8')
      .split('\n')
      .flatMap((line, index) => {
        if (line.includes('crash the scanner')) throw new Error('The scanner crashed.');
        const physicalLocation = {
          artifactLocation: { uri: pathToFileURL(`src/${name}`) },
          region: { startLine: index + 1 },
        };
        return RULES.filter((rule) => line.includes(`${rule}(`) && !line.includes('nosec')).map((rule) => ({
          ruleId: rule,
          level: 'error',
          message: { text: `${rule} runs its input` },
          locations: [{ physicalLocation }],
          suppressions: line.includes('// fine') ? [{ kind: 'inSource' }] : [],
        }));
      }),
  );
console.error('Scanning src');
console.log(JSON.stringify({ version: '2.1.0', runs: [{ tool: { driver: { name: 'stand-in' } }, results }] }));
process.exitCode = results.length > 0 ? 1 : 0;
