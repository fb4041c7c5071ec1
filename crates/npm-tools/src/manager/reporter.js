// Preloaded into each Node process of a test run. In one that is a test runner, it has each test's
// result written as TAP into the folder `results` beside this file. It also keeps the runner from
// stopping at the first failure, since a test that always fails would hide all after it.
// If `until_failure.js` lies beside this file, it does the opposite, and has the runner stop there.
'use strict';
const fs = require('fs');
const Module = require('module');
const path = require('path');

// A runner that a test starts is that test's business.
const INSIDE = 'LOCKMEND_IN_TEST_RUNNER';
const STOPS = fs.existsSync(path.join(__dirname, 'until_failure.js'));

function report() {
  process.env[INSIDE] = '1';
  // Tests may read the stack.
  if (Module.prototype.require === watchingRequire) Module.prototype.require = load;
  const name = `${process.pid}-${process.hrtime().join('-')}.tap`;
  const append = fs.appendFileSync;
  const file = fs.openSync(path.join(__dirname, 'results', name), 'a');
  // Tests mock `fs`, and a failure to report must not fail them.
  const write = (text) => { try { append(file, text); } catch (_) {} };
  write('TAP version 13\n');
  const test = (name, passed) =>
    write(`${passed ? '' : 'not '}ok - ${String(name).replace(/\s+/g, ' ').replace(/[\\#]/g, '\\$&')}\n`);
  return { write, test };
}

// Vitest's JSON reporter writes the format of Jest's.
function addFiles(out, files) {
  for (const file of files) {
    const name = path.relative(process.cwd(), file.testFilePath || file.name);
    const tests = file.assertionResults || file.testResults;
    for (const { ancestorTitles, title, status } of tests) {
      if (status !== 'passed' && status !== 'failed') continue;
      out.test([name, ...ancestorTitles, title].filter(Boolean).join(' > '), status === 'passed');
    }
    const failed = file.testExecError || file.status === 'failed';
    if (failed && !tests.some((test) => test.status === 'failed')) out.test(name, false);
  }
}

// Every way to start Jest, such as Nx's and react-scripts', reads its settings with this function.
function watchJest(jestConfig) {
  const extend = (read) => {
    module.exports.out = report();
    const reporters = [...(read.globalConfig.reporters || [['default', {}]]), [__filename, {}]];
    const setup = path.join(__dirname, 'jasmine.js');
    const configs = read.configs.map((config) => (/jest-jasmine2/.test(config.testRunner) && config.setupFilesAfterEnv
      ? { ...config, setupFilesAfterEnv: [setup, ...config.setupFilesAfterEnv] }
      : config));
    return { ...read, configs, globalConfig: { ...read.globalConfig, reporters, bail: Number(STOPS) } };
  };
  const readConfigs = (...args) => {
    const read = jestConfig.readConfigs(...args);
    return read.then ? read.then(extend) : extend(read);
  };
  return new Proxy({}, { get: (_, key) => (key === 'readConfigs' ? readConfigs : jestConfig[key]) });
}

module.exports = class JestReporter {
  onTestResult(_, file) {
    addFiles(JestReporter.out, [file]);
    // Jest's own `bail` counts tests, and a file that fails to load has none.
    if (STOPS && file.testExecError) process.exit(1);
  }
};

function watchMocha(Runner) {
  const run = Runner.prototype.run;
  if (run.isWatched) return;
  let out;
  Runner.prototype.run = function (...args) {
    out = out || report();
    const setBail = (suite) => suite.bail(STOPS).suites.forEach(setBail);
    setBail(this.suite);
    this.on('pass', (test) => out.test(test.fullTitle(), true));
    this.on('fail', (test) => out.test(test.fullTitle(), false));
    return run.apply(this, args);
  };
  Runner.prototype.run.isWatched = true;
}

function watchVitest(program, args) {
  const has = (flag) => args.some((arg) => arg.startsWith(flag));
  const text = (file) => fs.readFileSync(file, 'utf8');
  const settings = fs.readdirSync('.').filter((name) => /^vite(st)?\.config\.\w+$/.test(name)).map(text).join();
  if (args[0] === 'bench') return;
  const knowsBail = () => {
    const manifest = program.replace(/(dist\/)?[^/]+$/, 'package.json');
    const [major, minor] = JSON.parse(text(manifest)).version.split('.').map(Number);
    return major > 0 || minor >= 31;
  };
  const bail = String(Number(STOPS));
  // Only a release that has the flag can have the setting.
  if ((STOPS ? knowsBail() : /\bbail\s*:/.test(settings)) && !has('--bail')) addFlags(`--bail=${bail}`);
  process.argv = process.argv.map((arg, at, all) =>
    (all[at - 1] === '--bail' && /^\d+$/.test(arg) ? bail : arg.replace(/^--bail=\d+$/, `--bail=${bail}`)));
  // A flag would replace the reporters in its settings, and the file of one may be needed.
  if (has('--outputFile') || /\b(junit|outputFile)\b/.test(settings)) return;
  const [out, file] = [report(), path.join(__dirname, `vitest-${process.pid}.json`)];
  addFlags(...(has('--reporter') ? [] : ['--reporter=default']), '--reporter=json', `--outputFile.json=${file}`);
  process.on('exit', () => {
    try { addFiles(out, JSON.parse(fs.readFileSync(file, 'utf8')).testResults); } catch (_) {}
  });
}

// These print TAP, of which a long log would keep only a part.
function watchOutput(...flags) {
  const [out, write] = [report(), process.stdout.write];
  addFlags(...flags);
  process.stdout.write = function (chunk, ...rest) {
    out.write(chunk);
    return write.call(this, chunk, ...rest);
  };
}

// tape has no switch for it. It prints a failure's line, and then its details up to a line of dots.
function stopAtFailedAssertion() {
  const write = process.stdout.write;
  let hasFailed = false;
  process.stdout.write = function (chunk, ...rest) {
    const result = write.call(this, chunk, ...rest);
    hasFailed = hasFailed || /^not ok \d+(?!.*# (TODO|SKIP))/.test(chunk);
    if (hasFailed && /^ {2}\.\.\.$/m.test(chunk)) {
      // At its exit, tape would fail each test that has not ended.
      process.removeAllListeners('exit');
      process.exit(1);
    }
    return result;
  };
}

function addFlags(...flags) {
  const end = process.argv.indexOf('--');
  process.argv.splice(end < 0 ? process.argv.length : end, 0, ...flags);
}

const load = Module.prototype.require;

function watchingRequire(request) {
  const exports = load.apply(this, arguments);
  if (request === 'jest-config' && exports.readConfigs) return watchJest(exports);
  if (/\/runner(\.c?js)?$/.test(request) && /\/mocha\/lib\//.test(this.filename)) {
    const Runner = exports.Runner || exports;
    if (Runner.prototype && Runner.prototype.run) watchMocha(Runner);
  }
  return exports;
}

function watch() {
  Module.prototype.require = watchingRequire;
  let program = '';
  try { program = fs.realpathSync(process.argv[1]); } catch (_) {}
  const args = process.argv.slice(2);
  if (process.argv[1] === path.join(__dirname, 'bin', 'yarn')) {
    // Yarn puts its own way to this program first on the PATH of scripts.
    process.execPath = path.join(__dirname, 'bin', 'node');
  } else if (/\/node_modules\/vitest\/(vitest\.mjs|dist\/cli\.m?js)$/.test(program)) {
    watchVitest(program, args);
  } else if (/\/node_modules\/ava\/(entrypoints\/)?cli\.m?js$/.test(program)) {
    process.argv = process.argv.filter((arg) => !/^--(no-)?fail-fast$/.test(arg));
    watchOutput(STOPS ? '--fail-fast' : '--no-fail-fast', ...(args.includes('--tap') ? [] : ['--tap']));
  } else if (/\/node_modules\/tap\/(bin\/run\.js|dist\/esm\/run\.mjs)$/.test(program)) {
    const hasReporter = args.some((arg) => /^(-R|--reporter)/.test(arg));
    watchOutput(...(hasReporter ? [] : ['--reporter=tap']), ...(STOPS ? ['--bail'] : []));
  } else if (/\/node_modules\/tape\/bin\/tape$/.test(program)) {
    watchOutput();
    if (STOPS) stopAtFailedAssertion();
  }
}

// A script that replaces NODE_OPTIONS gets only this file back.
if (fs.existsSync(path.join(__dirname, 'tracer.js'))) require('./tracer.js');
if (!process.env[INSIDE] && require('worker_threads').isMainThread) watch();
