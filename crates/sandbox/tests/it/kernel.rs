//! Runs a test on this kernel, and on the same kernel with features taken away.
//!
//! A feature is taken away by a seccomp filter on one thread, which its forks inherit. That is how
//! container runtimes do it, and it leaves detection to find out for itself.

use sandbox::{Error, Gap, Sandbox};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kernel {
    AsItIs,
    /// A container: no namespaces.
    DeniesUnshare,
    /// Ubuntu 24.04: namespaces, but no mounts in them.
    DeniesMounts,
    LacksLandlock,
    LacksBoth,
}

/// Runs `test` with the sandbox that `kernel` gives. To get none is a failure, unless `kernel` takes
/// away one of Landlock and namespaces on a machine that reports a gap in the other.
pub(crate) fn with_sandbox(kernel: Kernel, test: impl AsyncFnOnce(Sandbox) + Send) {
    let real = Sandbox::detect().expect("these tests need a machine that can confine a process");
    let nothing_left = match kernel {
        Kernel::DeniesUnshare | Kernel::DeniesMounts => real.gaps().contains(&Gap::HostSockets),
        Kernel::LacksLandlock => real.gaps().contains(&Gap::ProcessList),
        Kernel::AsItIs | Kernel::LacksBoth => false,
    };
    on(kernel, async |detected| match detected {
        Ok(sandbox) => test(sandbox).await,
        Err(error) if nothing_left => left_out(&format!("{kernel:?}: {error}")),
        Err(error) => panic!("{kernel:?}: {error}"),
    });
}

/// Runs `test` under each kind of sandbox, and with it off.
pub(crate) fn in_every_mode(test: impl AsyncFn(Sandbox) + Sync) {
    for kernel in [Kernel::AsItIs, Kernel::DeniesUnshare, Kernel::LacksLandlock] {
        with_sandbox(kernel, &test);
    }
    on(Kernel::AsItIs, async |_| test(Sandbox::off()).await);
}

#[expect(clippy::print_stdout, reason = "a failure should say which kernel it was on")]
pub(crate) fn on(kernel: Kernel, test: impl AsyncFnOnce(Result<Sandbox, Error>) + Send) {
    std::thread::scope(|scope| {
        scope.spawn(|| {
            if kernel != Kernel::AsItIs && !imitate(kernel) {
                return left_out(&format!("{kernel:?} cannot be imitated here"));
            }
            println!("kernel: {kernel:?}");
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
            runtime.unwrap().block_on(test(Sandbox::detect()));
        });
    });
}

/// Writes past the test harness's capture, so that a passing run shows it too.
#[expect(clippy::explicit_write, reason = "`eprintln!` is captured")]
pub(crate) fn left_out(why: &str) {
    use std::io::Write;
    writeln!(std::io::stderr(), "left out: {why}").unwrap();
}

#[cfg(not(target_os = "linux"))]
fn imitate(_: Kernel) -> bool {
    false
}

#[cfg(target_os = "linux")]
#[expect(unsafe_code, reason = "raw system calls")]
fn imitate(kernel: Kernel) -> bool {
    let denied: &[libc::c_long] = match kernel {
        Kernel::AsItIs => &[],
        Kernel::DeniesUnshare => &[libc::SYS_unshare],
        Kernel::DeniesMounts => &[libc::SYS_mount],
        Kernel::LacksLandlock => &[libc::SYS_landlock_create_ruleset],
        Kernel::LacksBoth => &[libc::SYS_unshare, libc::SYS_landlock_create_ruleset],
    };
    let op = |code: u32, k, jf| libc::sock_filter { code: code.try_into().unwrap(), jt: 0, jf, k };
    let mut filter = vec![op(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0)];
    for &call in denied {
        filter.push(op(libc::BPF_JMP | libc::BPF_JEQ, call.try_into().unwrap(), 1));
        filter.push(op(libc::BPF_RET, libc::SECCOMP_RET_ERRNO | libc::EPERM.cast_unsigned(), 0));
    }
    filter.push(op(libc::BPF_RET, libc::SECCOMP_RET_ALLOW, 0));
    let len = filter.len().try_into().unwrap();
    let program = libc::sock_fprog { len, filter: filter.as_mut_ptr() };
    // SAFETY: `program` describes `filter`, and both outlive the calls.
    unsafe {
        libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1_usize, 0_usize, 0_usize, 0_usize) == 0
            && libc::prctl(libc::PR_SET_SECCOMP, libc::SECCOMP_MODE_FILTER, &raw const program) == 0
    }
}
