// A reporter for Node's own test runner, which has no switch to stop at the first failure.
// It writes what the `tap` reporter would, without a buffer, so that it can end the run at once.
'use strict';
const fs = require('fs');
const path = require('path');
const { tap } = require('node:test/reporters');
const { inspect } = require('util');

async function* untilFailure(events) {
  const errors = [];
  for await (const event of events) {
    yield event;
    const { type, data } = event;
    if (type !== 'test:fail' || data.todo !== undefined) continue;
    errors.push(`not ok - ${data.name}\n${inspect(data.details.error)}\n`);
    // A suite is reported after its tests, and its name is part of theirs.
    if (data.nesting > 0) continue;
    // The runner's other reporter may not have printed them yet.
    process.stdout.write(errors.join(''));
    process.exit(1);
  }
}

module.exports = async function* report(events) {
  const file = fs.openSync(path.join(__dirname, 'results', `${process.pid}.tap`), 'a');
  for await (const text of tap(untilFailure(events))) fs.appendFileSync(file, text);
};
