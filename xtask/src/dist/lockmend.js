#!/usr/bin/env node
// Runs the binary from this platform's package, and ends the way that it ends.
"use strict";

const { spawn } = require("node:child_process");
const { constants } = require("node:os");

const FORWARDED = ["SIGHUP", "SIGINT", "SIGQUIT", "SIGTERM"];
const platformPackage = `lockmend-${process.platform}-${process.arch}`;

function fail(problem, hint) {
  console.error(`error: ${problem}\nhint: ${hint}`);
  process.exit(2);
}

function binary() {
  try {
    return require.resolve(`${platformPackage}/lockmend`);
  } catch {
    fail(
      `the package \`${platformPackage}\` is not installed`,
      "Install its tarball together with lockmend's, and do not omit optional dependencies.",
    );
  }
}

// Listening starts first, so that no signal can end the launcher and leave the binary running.
const forward = (signal) => child.kill(signal);
for (const signal of FORWARDED) process.on(signal, forward);
const child = spawn(binary(), process.argv.slice(2), { stdio: "inherit" });

child.on("error", (error) =>
  fail(`cannot run lockmend: ${error.message}`, `Check that \`${platformPackage}\` suits this system.`),
);
child.on("exit", (code, signal) => {
  // Node ignores a few signals, and then ends with the code that a shell would report.
  process.exitCode = code ?? 128 + constants.signals[signal];
  if (signal) {
    process.off(signal, forward);
    process.kill(process.pid, signal);
  }
});
