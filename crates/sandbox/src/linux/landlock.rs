//! Landlock rules for a view.
//!
//! These are raw calls, since the step's own `/tmp` and `/proc` can only be opened after the fork,
//! where nothing may allocate.

#![expect(unsafe_code, reason = "raw system calls")]

use std::ffi::CString;
use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::path::{Path, PathBuf};

use super::{DEVICES, c_path, processes};
use crate::sys::check;
use crate::view::{Access, View};

// Rights, from <linux/landlock.h>.
const EXECUTE: u64 = 1;
const WRITE_FILE: u64 = 1 << 1;
const READ_FILE: u64 = 1 << 2;
const READ_DIR: u64 = 1 << 3;
const TRUNCATE: u64 = 1 << 14;
const IOCTL_DEV: u64 = 1 << 15;
const RESOLVE_UNIX: u64 = 1 << 16;
const SCOPE_ABSTRACT_SOCKETS_AND_SIGNALS: u64 = 0b11;
const RULE_PATH_BENEATH: u32 = 1;
const ASK_VERSION: u32 = 1;

const READ: u64 = EXECUTE | READ_FILE | READ_DIR;
const ALL: u64 = u64::MAX;
/// The rights that make sense on something other than a folder.
const ON_FILES: u64 = EXECUTE | WRITE_FILE | READ_FILE | TRUNCATE | IOCTL_DEV | RESOLVE_UNIX;

/// A version of Landlock that is recent enough to use.
#[derive(Clone, Copy, Debug)]
pub(super) struct Abi(i64);

impl Abi {
    pub(super) fn current() -> Option<Self> {
        let none = std::ptr::null::<u64>();
        // SAFETY: with this flag the call reads no memory.
        Self::usable(unsafe {
            libc::syscall(libc::SYS_landlock_create_ruleset, none, 0_usize, ASK_VERSION)
        })
    }

    /// Before version 3, any file could be truncated.
    pub(super) fn usable(version: impl Into<i64>) -> Option<Self> {
        Some(Self(version.into())).filter(|abi| abi.0 >= 3)
    }

    /// Whether signals and abstract sockets can be kept inside the step.
    pub(super) fn has_scopes(self) -> bool {
        self.0 >= 6
    }

    pub(super) fn guards_socket_paths(self) -> bool {
        self.0 >= 9
    }

    /// Every right over files that this version knows.
    fn rights(self) -> u64 {
        let newest = match self.0 {
            ..5 => TRUNCATE,
            5..9 => IOCTL_DEV,
            9.. => RESOLVE_UNIX,
        };
        newest | (newest - 1)
    }
}

pub(super) struct Ruleset {
    abi: Abi,
    grants: Vec<(CString, u64)>,
}

#[repr(C, packed)]
struct PathBeneath {
    rights: u64,
    folder: RawFd,
}

impl Ruleset {
    /// With `own_root`, mounts have hidden what must be hidden, and Landlock is a second lock.
    pub(super) fn plan(abi: Abi, view: &View, own_root: bool) -> io::Result<Self> {
        let fixed = if own_root {
            vec![("/", READ), ("/tmp", ALL), ("/dev", ALL)]
        } else {
            DEVICES.map(|device| (device, ALL)).into_iter().chain([("/proc", READ)]).collect()
        };
        let mut grants: Vec<_> =
            fixed.iter().map(|&(path, rights)| (path.into(), rights)).collect();
        for (path, access) in &view.rules {
            let rights = match access {
                Access::Read => READ,
                Access::Write => ALL,
                Access::Hidden => continue,
            };
            let parts = if own_root { vec![path.clone()] } else { around_hidden(path, view) };
            grants.extend(parts.into_iter().map(|part| (part, rights)));
        }
        let prepare = |(path, rights): (PathBuf, u64)| {
            let fitting = if path.is_dir() { rights } else { rights & ON_FILES };
            Ok((c_path(path)?, fitting & abi.rights()))
        };
        Ok(Self { abi, grants: grants.into_iter().map(prepare).collect::<io::Result<_>>()? })
    }

    pub(super) fn enforce(&self) -> io::Result<()> {
        let scopes = if self.abi.has_scopes() { SCOPE_ABSTRACT_SOCKETS_AND_SIGNALS } else { 0 };
        // `struct landlock_ruleset_attr`: files, network and scopes. Older kernels ignore zeroes.
        let handled: [u64; 3] = [self.abi.rights(), 0, scopes];
        let size = size_of_val(&handled);
        // SAFETY: `size` is the size of `handled`. The descriptor is new, so it has no other owner.
        let ruleset = unsafe {
            let made = libc::syscall(libc::SYS_landlock_create_ruleset, handled.as_ptr(), size, 0);
            OwnedFd::from_raw_fd(check(made)?.try_into().or(Err(io::ErrorKind::InvalidData))?)
        };
        let ruleset = ruleset.as_raw_fd();
        for (path, rights) in &self.grants {
            // A path that has gone since the plan was made is simply not granted.
            let Ok(opened) = processes::open(libc::AT_FDCWD, path, libc::O_PATH) else { continue };
            let rule = PathBeneath { rights: *rights, folder: opened.as_raw_fd() };
            let rule = &raw const rule;
            // SAFETY: `rule` has the layout that this kind of rule takes.
            check(unsafe {
                libc::syscall(libc::SYS_landlock_add_rule, ruleset, RULE_PATH_BENEATH, rule, 0)
            })?;
        }
        // SAFETY: the call touches no memory.
        check(unsafe { libc::syscall(libc::SYS_landlock_restrict_self, ruleset, 0) }).map(drop)
    }
}

/// Landlock only grants. So a folder with something hidden in it is granted entry by entry.
fn around_hidden(path: &Path, view: &View) -> Vec<PathBuf> {
    let hides =
        |(rule, access): (&PathBuf, &Access)| *access == Access::Hidden && rule.starts_with(path);
    if !view.rules.iter().any(hides) {
        return vec![path.to_owned()];
    }
    let entries = fs_err::read_dir(path).into_iter().flatten().flatten();
    entries
        .filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_symlink()))
        .map(|entry| entry.path())
        .filter(|entry| !view.rules.contains_key(entry))
        .flat_map(|entry| around_hidden(&entry, view))
        .collect()
}
