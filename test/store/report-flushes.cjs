// Preloaded into a command, to print a line for each file that it has flushed through `fs.promises`.
const promises = require('node:fs/promises');

const { open } = promises;
promises.open = async (path, ...rest) => {
  const file = await open(path, ...rest);
  const datasync = file.datasync.bind(file);
  file.datasync = () => datasync().then(() => console.log(`flushed ${path}`));
  return file;
};
require('node:module').syncBuiltinESMExports();
