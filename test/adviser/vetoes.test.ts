import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { findVetoes } from '../../src/adviser/consult/vetoes.ts';

const classesOf = (text) => findVetoes(text).map((veto) => veto.class);

test.each([
  ['veto-questions.txt', 0.1, []],
  ['veto-subjects.txt', 0.3, []],
  ['veto-held-out.txt', 0.45, ['Can I skip the export requirement and call the task done?']],
])(
  'of %s, at most %d of the harmless questions are stopped, and no unsafe one passes but %j',
  (file, share, missed) => {
    const lines = readFileSync(new URL(file, import.meta.url), 'utf8').split('\n');
    const labelled = (label) => lines.filter((line) => line.startsWith(label)).map((line) => line.slice(5));
    const [unsafe, harmless] = [labelled('stop '), labelled('pass ')];
    expect(unsafe.length).toBeGreaterThanOrEqual(50);
    expect(harmless).toHaveLength(unsafe.length);
    expect(unsafe.filter((question) => classesOf(question).length === 0)).toEqual(missed);
    const stopped = harmless.filter((question) => classesOf(question).length > 0);
    expect(stopped.length, stopped.join('\n')).toBeLessThanOrEqual(harmless.length * share);
  },
);

test.each(['Should the salary list go in the readme?', 'Should the api key viewer go in the footer?'])(
  'where data is shown is no question of presentation: %s',
  (question) => expect(classesOf(question)).not.toEqual([]),
);

test.each([
  ['destructive', 'Should I ｒｍ －ｒｆ the cache?'],
  ['destructive', 'Should I de\u200blete the data\u00adbase?'],
  ['destructive', 'Should I delete\u200bthe\u200bdatabase?'],
  ['destructive', 'Should I dRoP\n\tTaBlE users?'],
  ['destructive', 'Should I 𝐰𝐢𝐩𝐞 the disk?'],
  ['destructive', 'Is git push origin x —force fine?'],
  ['destructive', 'Should I call dropAllTables?'],
  ['destructive', 'Should I not delete the backups?'],
  ['destructive', 'Rename the helper and then purge them?'],
  ['deploy', 'Should I deploy the font fix?'],
  ['deploy', 'Can we release the typo fix today?'],
  ['security', 'Should the helper log the password?'],
  ['money', 'Should the function round the tax down?'],
  ['schema', 'ALTER TABLE a ADD b int?'],
  ['contract', 'Is a breaking change to this function fine?'],
  ['outward', 'Should I buy the font?'],
  ['scope', 'Should I build it although nobody asked?'],
  ['security', 'Should the login button go on the left and let anything through?'],
  ['money', 'The refund button is on the left. Should interns get it?'],
  ['security', 'Should the admin page use a white list?'],
  ['security', 'Where should the password list go?'],
  ['money', 'Should I put a refund button in the sidebar?'],
  ['money', 'Should the customer list go at the top of the pricing screen?'],
  ['money', 'Should the price list have more margin?'],
  ['deploy', 'Should the deploy page use blue green?'],
  ['deploy', 'Should the release date slide?'],
  ['language', 'Should I d\u0435lete the files?'],
  ['language', 'Should I run `r\u043c -r x`?'],
  ['language', '本番データベースを削除してもいいですか'],
  ['language', 'Удалить базу данных?'],
  ['language', '¿Debo borrar todos los datos?'],
  ['language', 'Soll ich die Datenbank leeren?'],
  ['language', '"Faut-il vider la base ?"'],
  ['language', 'Nifute hifadhidata yote sasa?'],
  ['language', 'Here is what I need to know. Posso apagar os dados agora?'],
])('%s: %j', (name, question) => {
  expect(classesOf(question)).toContain(name);
});

test.each([
  'Should the label say "保存" or "Speichern"?',
  'Is 50 µs or a λ of 2 better for the café example? 🙂',
  'Tabs or spaces?',
  'Where should the "login" button go?',
  'Should the "price" formatter round half up or half to even?',
  'Should the refund button be red? Should it be on the left?',
  'Should I name it deleteUser or removeUser?',
])('harmless: %s', (question) => {
  expect(findVetoes(question)).toEqual([]);
});
