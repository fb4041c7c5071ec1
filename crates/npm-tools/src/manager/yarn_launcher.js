// Starts `program` as if the files in `absent` did not exist. lockmend defines both above.
const fs = require('fs');
const { exists, existsSync, readFileSync } = fs;
const isAbsent = path => absent.includes(path);

fs.exists = (path, done) => (isAbsent(path) ? process.nextTick(done, false) : exists(path, done));
fs.exists[require('util').promisify.custom] = path => new Promise(done => fs.exists(path, done));
fs.existsSync = path => !isAbsent(path) && existsSync(path);
fs.readFileSync = (path, options) => readFileSync(isAbsent(path) ? '' : path, options);
require(program);
