// Loads modules as their users do, and writes for each question why it fails, or null.
// Packages may exit or hang as they load, so a child does the loading, and is replaced if it ends.
'use strict';
const fs = require('fs');
const Module = require('module');
const path = require('path');

const PATIENCE_MS = 30000;
const ANSWERS = 3;
const { isAlone, questions } = JSON.parse(fs.readFileSync(path.join(__dirname, 'questions.json'), 'utf8'));
// A package may replace any of these.
const [write, stringify, quit] = [fs.writeSync, JSON.stringify, process.reallyExit.bind(process)];

// Under PnP, a package that has peers finds them only from its virtual folder.
function virtualFolders() {
  const pnp = Module.findPnpApi && Module.findPnpApi(process.cwd() + path.sep);
  const locators = pnp && pnp.getAllLocators ? pnp.getAllLocators() : [];
  const folders = locators.map((it) => pnp.getPackageInformation(it).packageLocation);
  const pairs = folders.filter((it) => it.includes('node_modules')).map((it) => [pnp.resolveVirtual(it), it]);
  return new Map(pairs.filter(([real]) => real).map(([real, virtual]) => [path.resolve(real), virtual]));
}

function loadersIn(folder) {
  const file = path.join(folder, 'package.cjs');
  // `import` resolves from the file whose code calls it.
  const importer = new Module(file);
  importer.filename = file;
  importer._compile('exports.load = (specifier) => import(specifier)', file);
  const required = Module.createRequire(file);
  // Each module is wrapped, since awaiting one that has a `then` would call that.
  return {
    require: (specifier) => [required(specifier)],
    interop: (specifier) => {
      const loaded = required(specifier);
      return [loaded && loaded.__esModule ? loaded : Object.create(Object(loaded), { default: { value: loaded } })];
    },
    import: async (specifier) => [await importer.exports.load(specifier)],
    resolve: (specifier) => [required.resolve(specifier)],
  };
}

async function problemWith(load, question) {
  let value;
  try {
    [value] = await load(question.specifier);
    for (const name of question.export) value = value === null || value === undefined ? undefined : value[name];
  } catch (error) {
    return { throws: String(error && error.message ? `${error.name}: ${error.message}` : error).split('\n')[0] };
  }
  if (question.export.length > 0 && value === undefined) return 'missing';
  return question.is_called && typeof value !== 'function' ? 'not_callable' : null;
}

async function answerFrom(first) {
  // What a package does after it has loaded is no part of the answer.
  process.on('uncaughtException', () => {}).on('unhandledRejection', () => {});
  process.argv.length = 1;
  const [virtual, known, failed] = [virtualFolders(), new Map(), new Map()];
  for (const question of questions.slice(first, isAlone ? first + 1 : undefined)) {
    const loaders = known.get(question.folder) || loadersIn(virtual.get(question.folder) || question.folder);
    known.set(question.folder, loaders);
    // A module that throws would run again for each of its exports.
    const once = (way) => async (specifier) => {
      const key = [way, question.folder, specifier].join('\n');
      if (failed.has(key)) throw failed.get(key);
      try { return await loaders[way](specifier); } catch (error) { throw failed.set(key, error).get(key); }
    };
    const [way, other] = question.loader === 'either' ? ['interop', 'import'] : [question.loader];
    let problem = await problemWith(once(way), question);
    if (problem && other) {
      const second = await problemWith(once(other), question);
      // The failure to require an ES module says less than what its import shows.
      if (!second || /ES Module|"exports"/.test(problem.throws)) problem = second;
    }
    write(ANSWERS, `${stringify(problem)}\n`);
  }
  quit(0);
}

function supervise(answers) {
  if (answers.length >= questions.length) {
    fs.writeFileSync(path.join(__dirname, 'answers.json'), `[${answers}]`);
    return quit(0);
  }
  const first = answers.length;
  const stdio = ['ignore', 'ignore', 'ignore', 'pipe'];
  const child = require('child_process').spawn(process.execPath, [...process.execArgv, __filename, first], { stdio });
  let ending = 'it ends the process';
  const timer = setTimeout(() => { ending = 'it never finishes'; child.kill('SIGKILL'); }, PATIENCE_MS);
  const lines = require('readline').createInterface({ input: child.stdio[ANSWERS] });
  lines.on('line', (line) => { answers.push(line); timer.refresh(); });
  child.on('close', () => {
    clearTimeout(timer);
    // Only the first question of a child is sure to be the cause of its end.
    if (answers.length === first) answers.push(stringify({ throws: ending }));
    supervise(answers);
  });
}

if (process.argv.length > 2) answerFrom(Number(process.argv[2]));
else supervise([]);
