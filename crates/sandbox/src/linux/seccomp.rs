//! A system call filter, for the ways out that neither namespaces nor Landlock close.
//!
//! Those are the user's kernel keyrings, sockets to a virtual machine's host, and without a network
//! namespace every kind of socket.

#![expect(unsafe_code, reason = "raw system calls")]

use std::io;

use libc::{BPF_ABS, BPF_JEQ, BPF_JGE, BPF_JMP, BPF_LD, BPF_RET, BPF_W, c_int, sock_filter};

use crate::sys::check;

/// This build's `AUDIT_ARCH_*`, where its call numbers and byte order are the ones assumed here.
const ARCHITECTURE: Option<u32> = if cfg!(target_arch = "x86_64") {
    Some(0xC000_003E)
} else if cfg!(all(target_arch = "aarch64", target_endian = "little")) {
    Some(0xC000_00B7)
} else {
    None
};

/// Calls from here up belong to x32, which has numbers of its own.
const FOREIGN_CALLS: u32 = 0x4000_0000;

// Offsets in `struct seccomp_data`.
const CALL: u32 = 0;
const CALL_ARCHITECTURE: u32 = 4;
const FIRST_ARGUMENT: u32 = 16;
const SECOND_ARGUMENT: u32 = 24;

/// The kinds of socket that a step may open.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Sockets {
    Ordinary,
    Unix,
    /// Only connected pairs, which Node uses as pipes.
    None,
}

pub(super) struct Filter(Vec<sock_filter>);

impl Filter {
    pub(super) fn supported() -> bool {
        // A kernel that has filters gets as far as reading the missing one.
        let refusal = install(std::ptr::null()).err().and_then(|error| error.raw_os_error());
        ARCHITECTURE.is_some() && refusal == Some(libc::EFAULT)
    }

    #[expect(
        clippy::cast_possible_truncation,
        clippy::cast_sign_loss,
        reason = "call numbers and socket constants are small and positive"
    )]
    pub(super) fn plan(sockets: Sockets) -> Self {
        let (allow, absent, denied) =
            (answer(libc::SECCOMP_RET_ALLOW), fail(libc::ENOSYS), fail(libc::EACCES));
        let families: &[c_int] = match sockets {
            Sockets::Ordinary => &[libc::AF_UNIX, libc::AF_INET, libc::AF_INET6, libc::AF_NETLINK],
            // Netlink lists the interfaces, and `os.networkInterfaces()` throws without it.
            Sockets::Unix => &[libc::AF_UNIX, libc::AF_NETLINK],
            Sockets::None => &[libc::AF_NETLINK],
        };

        let mut program = vec![load(CALL_ARCHITECTURE)];
        program.extend([jump(BPF_JEQ, ARCHITECTURE.unwrap_or(0), 1, 0), absent]);
        program.extend([load(CALL), jump(BPF_JGE, FOREIGN_CALLS, 0, 1), absent]);
        // io_uring can open sockets without passing this filter.
        for call in
            [libc::SYS_io_uring_setup, libc::SYS_keyctl, libc::SYS_add_key, libc::SYS_request_key]
        {
            program.extend(when(call as u32, &[absent]));
        }

        let mut socket = vec![load(FIRST_ARGUMENT)];
        socket.extend(families.iter().flat_map(|&family| when(family as u32, &[allow])));
        socket.push(denied);
        program.extend(when(libc::SYS_socket as u32, &socket));

        if sockets == Sockets::None {
            // One end of a datagram pair could still send to any path.
            let without_flags = instruction(libc::BPF_ALU | libc::BPF_AND, 0xF, 0, 0);
            let mut pair = vec![load(SECOND_ARGUMENT), without_flags];
            for kind in [libc::SOCK_STREAM, libc::SOCK_SEQPACKET] {
                pair.extend(when(kind as u32, &[allow]));
            }
            pair.push(denied);
            program.extend(when(libc::SYS_socketpair as u32, &pair));
        }
        program.push(allow);
        Self(program)
    }

    pub(super) fn enforce(&self) -> io::Result<()> {
        let len = self.0.len().try_into().or(Err(io::ErrorKind::InvalidInput))?;
        install(&libc::sock_fprog { len, filter: self.0.as_ptr().cast_mut() })
    }
}

fn install(program: *const libc::sock_fprog) -> io::Result<()> {
    // SAFETY: the kernel only reads through the pointer, and refuses one that is not valid.
    check(unsafe { libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, 0, program) })
        .map(drop)
}

/// Runs `block`, which must end in an answer, if the loaded value is `value`.
#[expect(clippy::cast_possible_truncation, reason = "blocks have a dozen instructions")]
fn when(value: u32, block: &[sock_filter]) -> Vec<sock_filter> {
    [&[jump(BPF_JEQ, value, 0, block.len() as u8)], block].concat()
}

fn load(offset: u32) -> sock_filter {
    instruction(BPF_LD | BPF_W | BPF_ABS, offset, 0, 0)
}

fn jump(test: u32, value: u32, skip_if_true: u8, skip_if_false: u8) -> sock_filter {
    instruction(BPF_JMP | test, value, skip_if_true, skip_if_false)
}

fn answer(verdict: u32) -> sock_filter {
    instruction(BPF_RET, verdict, 0, 0)
}

fn fail(error: c_int) -> sock_filter {
    answer(libc::SECCOMP_RET_ERRNO | error.cast_unsigned())
}

#[expect(clippy::cast_possible_truncation, reason = "opcodes have 8 bits")]
fn instruction(code: u32, k: u32, jt: u8, jf: u8) -> sock_filter {
    sock_filter { code: code as u16, jt, jf, k }
}
