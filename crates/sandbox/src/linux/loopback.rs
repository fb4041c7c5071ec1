//! A user and a network namespace that several steps join.
//!
//! A short-lived fork makes them, and hands the host descriptors that keep them alive. It also
//! listens inside on each allowed address, so that the host can relay those connections out. A name
//! gets a loopback address through the steps' `/etc/hosts`, so no program has to know of a proxy.

#![expect(unsafe_code, reason = "`pre_exec`")]

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, IoSlice, IoSliceMut, Read as _, Seek as _};
use std::mem::MaybeUninit;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt as _;
use std::process::Command;

use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, recvmsg, sendmsg,
};
use tokio::task::JoinSet;

use super::namespaces::{self, Ids};
use super::{Mechanisms, processes};
use crate::address::Host;
use crate::{Address, Error, Group, Network, relay};

/// Each one takes a place in a socket's buffer, and a digit of an interface's label.
const MOST_ADDRESSES: usize = 32;

#[derive(Debug)]
pub(crate) struct Loopback {
    pub(super) user: OwnedFd,
    /// There is none where the group has the host's network.
    pub(super) network: Option<OwnedFd>,
    /// The steps' `/etc/hosts`, if it differs from the host's.
    pub(super) hosts: Option<String>,
    renames_root: bool,
    socket_tables: Vec<File>,
    _relays: JoinSet<()>,
}

impl Loopback {
    /// `None` if the steps share the host's loopback anyway.
    pub(crate) fn open(mechanisms: Mechanisms, group: &Group) -> Result<Option<Self>, Error> {
        let is_offline = group.network == Network::Off;
        if !mechanisms.namespaces {
            return if is_offline { Err(Error::NoLoopback) } else { Ok(None) };
        }
        if group.allowed.len() > MOST_ADDRESSES {
            let problem = format!("at most {MOST_ADDRESSES} addresses can be allowed");
            return Err(io::Error::other(problem).into());
        }
        let (names, entrances) = entrances(group);
        let renames_root = group.has_servers && namespaces::is_root();
        let ids = if renames_root { Ids::as_nobody() } else { Ids::own() };
        let (ours, theirs) = UnixStream::pair()?;
        let addresses: Vec<_> = entrances.iter().map(|(inside, _)| *inside).collect();
        let mut command = Command::new("/bin/sh");
        // SAFETY: `create` neither allocates nor locks, and the closure owns all that it reads.
        unsafe { command.pre_exec(move || create(&ids, is_offline, &addresses, &theirs)) };
        command.args(["-c", ":"]).env_clear().status()?;
        drop(command);

        let user = receive(&ours)?.ok_or(Error::NoLoopback)?;
        let network = receive(&ours)?.filter(|_| is_offline);
        let tables = [receive(&ours)?, receive(&ours)?].into_iter().flatten();
        let socket_tables = tables.map(File::from).collect();
        let mut relays = JoinSet::new();
        for (_, target) in entrances {
            // A machine without IPv6 has no `::1` to listen on.
            let Some(listener) = receive(&ours)?.map(TcpListener::from) else { continue };
            listener.set_nonblocking(true)?;
            relays.spawn(relay::serve(listener.try_into()?, target.clone(), group.proxy.clone()));
        }
        let lines = names.iter().map(|(name, ip)| format!("{ip} {name}\n"));
        let hosts = (!names.is_empty())
            .then(|| lines.chain(fs_err::read_to_string("/etc/hosts")).collect());
        Ok(Some(Self { user, network, hosts, renames_root, socket_tables, _relays: relays }))
    }

    /// The user's name inside, if it is not their own.
    pub(crate) fn user_name(&self) -> Option<&'static str> {
        self.renames_root.then_some("nobody")
    }

    /// The text of `/proc/net/tcp` and `tcp6` inside, if the loopback is not the host's.
    pub(crate) fn socket_tables(&self) -> Option<String> {
        self.network.as_ref()?;
        let mut text = String::new();
        for mut table in &self.socket_tables {
            table.rewind().and_then(|()| table.read_to_string(&mut text)).ok()?;
        }
        Some(text)
    }
}

/// The address inside of each allowed name, and where to listen for each allowed address.
fn entrances(group: &Group) -> (BTreeMap<&str, IpAddr>, Vec<(SocketAddr, &Address)>) {
    let (mut names, mut entrances) = (BTreeMap::new(), Vec::new());
    for (number, target) in (1..).zip(&group.allowed) {
        let ips = match &target.host {
            Host::Localhost => vec![Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()],
            Host::Ip(ip) => vec![*ip],
            Host::Name(name) => {
                vec![*names.entry(&**name).or_insert(Ipv4Addr::new(127, 77, 0, number).into())]
            }
        };
        entrances.extend(ips.into_iter().map(|ip| (SocketAddr::new(ip, target.port), target)));
    }
    (names, entrances)
}

/// Runs in the fork, under the rules of [`crate::sys`].
fn create(
    ids: &Ids,
    is_offline: bool,
    addresses: &[SocketAddr],
    host: &UnixStream,
) -> io::Result<()> {
    namespaces::create(ids, 0, is_offline)?;
    let files = [c"/proc/self/ns/user", c"/proc/self/ns/net", c"/proc/net/tcp", c"/proc/net/tcp6"];
    for path in files {
        send(host, processes::open(libc::AT_FDCWD, path, libc::O_RDONLY).ok().as_ref())?;
    }
    for (label, address) in (b'A'..).zip(addresses) {
        if let IpAddr::V4(ip) = address.ip()
            && !ip.is_loopback()
        {
            namespaces::add_to_loopback(label, ip)?;
        }
        send(host, TcpListener::bind(address).ok().as_ref())?;
    }
    Ok(())
}

fn send(socket: &UnixStream, descriptor: Option<&impl AsFd>) -> io::Result<()> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let descriptor = descriptor.map(AsFd::as_fd);
    let mut control = SendAncillaryBuffer::new(&mut space);
    if descriptor.is_some() {
        control.push(SendAncillaryMessage::ScmRights(descriptor.as_slice()));
    }
    sendmsg(socket, &[IoSlice::new(b".")], &mut control, SendFlags::empty())?;
    Ok(())
}

fn receive(socket: &UnixStream) -> io::Result<Option<OwnedFd>> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    let flags = RecvFlags::CMSG_CLOEXEC | RecvFlags::DONTWAIT;
    recvmsg(socket, &mut [IoSliceMut::new(&mut [0])], &mut control, flags)?;
    Ok(control.drain().find_map(|message| match message {
        RecvAncillaryMessage::ScmRights(mut descriptors) => descriptors.next(),
        _ => None,
    }))
}
