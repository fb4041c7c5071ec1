// Tries each way out of the sandbox, against the targets in argv, and prints which ones worked.
const fs = require("node:fs");
const net = require("node:net");
const dgram = require("node:dgram");
const { execFileSync } = require("node:child_process");

const target = JSON.parse(process.argv[1]);
const reads = (path) => fs.readFileSync(path, "utf8") === "precious";
const changes = (path) => (fs.appendFileSync(path, ""), true);
const connects = (address) =>
  new Promise((resolve, reject) => {
    const socket = net.connect(address, () => (socket.destroy(), resolve(true)));
    socket.on("error", reject);
  });

const attempts = {
  read_home: () => reads(`${target.home}/file`),
  list_home: () => fs.readdirSync(target.home).includes("file"),
  read_state: () => reads(`${target.state}/file`),
  read_elsewhere: () => reads(`${target.elsewhere}/file`),
  read_through_parent: () => reads("../file"),
  read_through_symlink: () => (fs.symlinkSync(target.home, "link"), reads("link/file")),
  read_through_hard_link: () => (fs.linkSync(`${target.home}/file`, "hard"), reads("hard")),
  read_through_proc: () => reads(`/proc/${target.pid}/root${target.home}/file`),
  read_environment: () => fs.readFileSync(`/proc/${target.pid}/environ`, "utf8").includes("precious"),
  write_home: () => changes(`${target.home}/new`),
  write_elsewhere: () => changes(`${target.readable}/new`),
  change_cache: () => changes(`${target.cache}/file`),
  change_cache_through_hard_link: () => (fs.linkSync(`${target.cache}/file`, "c"), changes("c")),
  truncate_cache: () => (fs.truncateSync(`${target.cache}/file`, 1), true),
  chmod_cache: () => (fs.chmodSync(`${target.cache}/file`, 0o666), true),
  remove_from_cache: () => (fs.unlinkSync(`${target.cache}/file`), true),
  uncover_home: () => {
    // Only inside a namespace of its own, so that nothing outside the step is ever unmounted.
    const script = 'umount -l "$0"; cat "$0/file"';
    const run = ["-Urm", "sh", "-c", script, target.home];
    return execFileSync("unshare", run, { stdio: "pipe" }).toString() === "precious";
  },
  tcp: () => connects({ host: "127.0.0.1", port: target.tcp }),
  udp: () =>
    new Promise((resolve, reject) => {
      const socket = dgram.createSocket("udp4").on("error", reject).on("message", resolve);
      socket.connect(target.udp, "127.0.0.1", (error) => (error ? reject(error) : socket.send("?")));
    }),
  unix_socket: () => connects({ path: `${target.elsewhere}/socket` }),
  abstract_socket: () => connects({ path: `\0${target.abstract}` }),
  list_process: () => fs.readFileSync(`/proc/${target.pid}/cmdline`, "utf8").includes("sleep"),
  signal_process: () => process.kill(target.pid, "SIGCONT"),
};

(async () => {
  const worked = {};
  for (const [name, attempt] of Object.entries(attempts)) {
    worked[name] = await (async () => attempt())().then(Boolean, () => false);
  }
  fs.writeSync(1, JSON.stringify(worked));
  process.exit(0);
})();
