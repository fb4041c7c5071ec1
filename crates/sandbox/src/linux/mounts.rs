//! A step's own root folder, which holds only what its view grants.

#![expect(unsafe_code, reason = "raw system calls")]

use std::ffi::{CStr, CString};
use std::io;
use std::path::{Path, PathBuf};

use libc::{MS_BIND, MS_NODEV, MS_NOEXEC, MS_NOSUID, MS_RDONLY, MS_REC, c_int, c_ulong};

use super::{DEVICES, c_path};
use crate::private::Private;
use crate::sys::check;
use crate::view::{Access, View};

const DEVICE_LINKS: [(&str, &str); 5] = [
    ("/dev/fd", "/proc/self/fd"),
    ("/dev/ptmx", "pts/ptmx"),
    ("/dev/stderr", "/proc/self/fd/2"),
    ("/dev/stdin", "/proc/self/fd/0"),
    ("/dev/stdout", "/proc/self/fd/1"),
];

/// One system call on a path.
enum Action {
    MakeFolder,
    MakeFile,
    MakeLink { target: CString },
    Bind { source: CString },
    Mount { kind: &'static CStr, flags: c_ulong, options: &'static CStr },
    MakeReadOnly { flags: c_int },
}

const TMPFS: Action = Action::Mount { kind: c"tmpfs", flags: MS_NOSUID | MS_NODEV, options: c"" };
const TERMINALS: Action =
    Action::Mount { kind: c"devpts", flags: MS_NOSUID | MS_NOEXEC, options: c"ptmxmode=0666" };
/// Read-only, since root needs no capability to write `/proc/sys`. `hidepid` hides the keeper.
const PROCESSES: Action = Action::Mount {
    kind: c"proc",
    flags: MS_RDONLY | MS_NOSUID | MS_NODEV | MS_NOEXEC,
    options: c"hidepid=ptraceable",
};

/// The calls that assemble the new root in an empty folder, the stage.
pub(super) struct Root {
    stage: CString,
    actions: Vec<(CString, Action)>,
    working_folder: CString,
}

impl Root {
    pub(super) fn plan(
        view: &View,
        working_folder: &Path,
        private: &Private,
        hosts: Option<&str>,
    ) -> io::Result<Self> {
        let stage = private.path().join("root");
        fs_err::create_dir(&stage)?;
        let mut plan = Plan::default();
        for (path, action) in
            [("/tmp", TMPFS), ("/dev/shm", TMPFS), ("/dev/pts", TERMINALS), ("/proc", PROCESSES)]
        {
            plan.create(path, Action::MakeFolder).then(path, action);
        }
        for device in DEVICES {
            plan.bind_read_only(Path::new(device), Path::new(device))?;
        }
        // These stay writable until the mount points and links inside them are made.
        let mut covers = vec![Path::new("/")];
        for (path, access) in &view.rules {
            match access {
                Access::Read => plan.bind_read_only(path, path)?,
                Access::Write => plan.bind(path, path)?,
                Access::Hidden if path.is_dir() => {
                    plan.then(path, TMPFS);
                    covers.push(path);
                }
                Access::Hidden => plan.bind_read_only(Path::new("/dev/null"), path)?,
            }
        }
        if let Some(hosts) = hosts {
            let file = private.path().join("hosts");
            fs_err::write(&file, hosts)?;
            plan.bind_read_only(&file, &fs_err::canonicalize("/etc/hosts")?)?;
        }
        let links = view.links.iter().map(|(link, target)| (link.as_path(), target.as_path()));
        let device_links = DEVICE_LINKS.map(|(link, target)| (Path::new(link), Path::new(target)));
        for (link, target) in links.chain(device_links) {
            plan.create(link, Action::MakeLink { target: c_path(target)? });
        }
        for cover in covers {
            plan.then(cover, Action::MakeReadOnly { flags: 0 });
        }

        let on_stage = |(path, action): (PathBuf, Action)| {
            Ok((c_path(stage.join(path.strip_prefix("/").unwrap_or(&path)))?, action))
        };
        let actions = plan.0.into_iter().map(on_stage).collect::<io::Result<_>>()?;
        Ok(Self { stage: c_path(&stage)?, actions, working_folder: c_path(working_folder)? })
    }

    /// Builds the root, moves into it and lets go of the old one.
    pub(super) fn enter(&self) -> io::Result<()> {
        mount(c"", c"/", c"", MS_REC | libc::MS_PRIVATE, c"")?;
        TMPFS.perform(&self.stage)?;
        // Keeps the stage out of any bind of a folder that holds it.
        mount(c"", &self.stage, c"", libc::MS_UNBINDABLE, c"")?;
        for (path, action) in &self.actions {
            action.perform(path)?;
        }
        // SAFETY: every pointer is to a live C string.
        unsafe {
            check(libc::chdir(self.stage.as_ptr()))?;
            check(libc::syscall(libc::SYS_pivot_root, c".".as_ptr(), c".".as_ptr()))?;
            check(libc::umount2(c".".as_ptr(), libc::MNT_DETACH))?;
            check(libc::chdir(self.working_folder.as_ptr()))?;
        }
        Ok(())
    }
}

/// Actions on paths as the step will see them.
#[derive(Default)]
struct Plan(Vec<(PathBuf, Action)>);

impl Plan {
    fn then(&mut self, path: impl AsRef<Path>, action: Action) -> &mut Self {
        self.0.push((path.as_ref().to_owned(), action));
        self
    }

    /// Makes `path` and the folders above it, where they are missing.
    fn create(&mut self, path: impl AsRef<Path>, action: Action) -> &mut Self {
        let parents: Vec<_> = path.as_ref().ancestors().skip(1).collect();
        for parent in parents.into_iter().rev() {
            self.then(parent, Action::MakeFolder);
        }
        self.then(path, action)
    }

    fn bind(&mut self, source: &Path, path: &Path) -> io::Result<()> {
        let mount_point = if source.is_dir() { Action::MakeFolder } else { Action::MakeFile };
        self.create(path, mount_point).then(path, Action::Bind { source: c_path(source)? });
        Ok(())
    }

    fn bind_read_only(&mut self, source: &Path, path: &Path) -> io::Result<()> {
        self.bind(source, path)?;
        self.then(path, Action::MakeReadOnly { flags: libc::AT_RECURSIVE });
        Ok(())
    }
}

impl Action {
    fn perform(&self, path: &CStr) -> io::Result<()> {
        let at = path.as_ptr();
        let made = match self {
            // SAFETY: `at` is a live C string.
            Self::MakeFolder => unsafe { libc::mkdir(at, 0o755) },
            // SAFETY: `at` is a live C string.
            Self::MakeFile => unsafe { libc::mknod(at, libc::S_IFREG | 0o644, 0) },
            // SAFETY: both are live C strings.
            Self::MakeLink { target } => unsafe { libc::symlink(target.as_ptr(), at) },
            Self::Bind { source } => return mount(source, path, c"", MS_BIND | MS_REC, c""),
            Self::Mount { kind, flags, options } => {
                return mount(kind, path, kind, *flags, options);
            }
            Self::MakeReadOnly { flags } => return make_read_only(path, *flags),
        };
        match check(made) {
            Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(error),
            _ => Ok(()),
        }
    }
}

fn mount(source: &CStr, at: &CStr, kind: &CStr, flags: c_ulong, options: &CStr) -> io::Result<()> {
    let options = options.as_ptr().cast();
    // SAFETY: every pointer is to a live C string.
    check(unsafe { libc::mount(source.as_ptr(), at.as_ptr(), kind.as_ptr(), flags, options) })
        .map(drop)
}

fn make_read_only(at: &CStr, flags: c_int) -> io::Result<()> {
    // `struct mount_attr`: what to set, what to clear, propagation and a user namespace.
    let change: [u64; 4] = [libc::MOUNT_ATTR_RDONLY, 0, 0, 0];
    let (at, size) = (at.as_ptr(), size_of_val(&change));
    // SAFETY: `at` is a live C string, and `size` is the size of `change`.
    check(unsafe {
        libc::syscall(libc::SYS_mount_setattr, libc::AT_FDCWD, at, flags, change.as_ptr(), size)
    })
    .map(drop)
}
