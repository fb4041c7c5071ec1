// Preloaded into each Node process of a traced check, after a line that sets `folder`.
// The marks in the traced packages call it, and it leaves an empty file for each thing that they show.
const { writeFileSync } = require('fs');
const [noted, loading, soon] = [new Set(), new Map(), Promise.resolve()];

function note(name) {
  if (noted.has(name)) return;
  writeFileSync(`${folder}/${name}`, '');
  noted.add(name);
}

// `step` is 1 at the start of a file, -1 at its end, and 0 in a function that changed.
function mark(release, step) {
  const open = loading.get(release) || 0;
  // A bundle's wrappers run whenever it loads, which shows no more than that it does.
  if (step === 0) return open === 0 && note(`${release}.ran`);
  // A file that throws or returns never comes to its end.
  if (open === 0) soon.then(() => loading.delete(release));
  loading.set(release, Math.max(open + step, 0));
  note(`${release}.loaded`);
}

// Jest gives each test file its own globals, and a copy of `process`.
Object.defineProperty(process, 'lockmendMark', { value: mark, configurable: true, writable: true });
