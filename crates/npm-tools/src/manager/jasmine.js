// Runs before each test file under Jest's old runner, the default up to Jest 26.
//
// That runner fails every test of a suite whose `beforeAll` failed, and still runs them, so that
// without their database each waits out its time limits. This fails them at once, as the new one does.
'use strict';
const register = global.beforeAll;
const { execute } = jasmine.Spec.prototype;
let failedSuites = 0;

global.beforeAll = function (hook, limit) {
  const isPlain = typeof hook === 'function' && hook.length === 0 && !/Generator/.test(hook.constructor.name);
  if (!isPlain) return register(hook, limit);
  let isDone = false;
  let hasFailed = false;
  register(function () {
    const result = hook.call(this);
    const done = () => void (isDone = true);
    return result && result.then ? result.then(done) : done();
  }, limit);
  register(() => {
    hasFailed = !isDone;
    if (hasFailed) failedSuites += 1;
  });
  afterAll(() => {
    if (hasFailed) failedSuites -= 1;
  });
};

jasmine.Spec.prototype.execute = function (...args) {
  if (failedSuites > 0) {
    this.beforeAndAfterFns = () => ({ befores: [], afters: [] });
    this.queueableFn.fn = () => {
      throw new Error('not run, since beforeAll failed');
    };
  }
  return execute.apply(this, args);
};
