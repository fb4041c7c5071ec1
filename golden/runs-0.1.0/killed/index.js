for (const name in require('./package.json').dependencies) require(name);
