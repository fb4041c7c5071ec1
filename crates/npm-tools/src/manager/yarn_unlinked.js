// Preloaded into Yarn 1, which cannot lock without installing. Copying packages into `node_modules`
// takes nine tenths of an install and adds nothing to the lockfile, so it is left out.
'use strict';
let fetching = 0;

global.experimentalYarnHooks = {
  fetchStep(fetch) {
    fetching += 1;
    return fetch().finally(() => (fetching -= 1));
  },
  // An install within a fetch prepares a git dependency, and what it leaves is cached.
  linkStep: (link) => (fetching > 0 ? link() : Promise.resolve()),
};
