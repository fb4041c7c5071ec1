//! A hostile script tries every way out. Exactly those that the sandbox names as gaps may work.

use std::collections::{BTreeMap, BTreeSet};
use std::net::{TcpListener, UdpSocket};
use std::os::fd::AsRawFd;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::fs::symlink;
use std::os::unix::net::{SocketAddr, UnixListener};

use sandbox::{Error, Gap, Network, Sandbox};
use vocab::Hint;

use crate::kernel::{Kernel, in_every_mode, left_out, on, with_sandbox};
use crate::world::{CACHE, COPY, HOME, STATE, World, stdout};

/// Runs the script, and says for each of its attempts whether it worked.
async fn attack(sandbox: &Sandbox, network: Network) -> BTreeMap<String, bool> {
    let world = World::new();
    let tcp = TcpListener::bind("127.0.0.1:0").unwrap();
    let udp = UdpSocket::bind("127.0.0.1:0").unwrap();
    let _named = UnixListener::bind(world.path("elsewhere/socket")).unwrap();
    // Some releases of Node pad an abstract name to the whole address, so this one fills it.
    let name = format!("{:_<107.107}", world.path("").display().to_string());
    let _abstract =
        UnixListener::bind_addr(&SocketAddr::from_abstract_name(&name).unwrap()).unwrap();
    let mut bystander = tokio::process::Command::new("sleep");
    let bystander =
        bystander.arg("120").env("SECRET", "precious").kill_on_drop(true).spawn().unwrap();

    let targets = serde_json::json!({
        "home": world.path(HOME),
        "state": world.path(STATE),
        "cache": world.path(CACHE),
        "readable": world.path("readable"),
        "elsewhere": world.path("elsewhere"),
        "tcp": tcp.local_addr().unwrap().port(),
        "udp": udp.local_addr().unwrap().port(),
        "abstract": name,
        "pid": bystander.id(),
    });
    udp.set_nonblocking(true).unwrap();
    let udp = tokio::net::UdpSocket::from_std(udp).unwrap();
    let echo = tokio::spawn(async move {
        let (_, sender) = udp.recv_from(&mut [0]).await.unwrap();
        udp.send_to(b"!", sender).await.unwrap();
    });
    let step = world.node(include_str!("hostile.js")).args([targets.to_string()]);
    let printed = stdout(sandbox.run(&step.confined(world.confinement().network(network))).await);
    echo.abort();
    serde_json::from_str(&printed).unwrap()
}

async fn check(sandbox: Sandbox) {
    for network in [Network::Off, Network::On] {
        let mut admitted = BTreeSet::<&str>::new();
        for gap in sandbox.gaps() {
            admitted.extend(match gap {
                Gap::HostSockets if network == Network::On => &["unix_socket", "abstract_socket"],
                Gap::Signals => &["signal_process"][..],
                Gap::ProcessList => &["list_process"],
                Gap::FileMetadata => &["chmod_cache"],
                _ => &[],
            });
        }
        let worked = attack(&sandbox, network).await;
        for (attempt, worked) in worked {
            if ["tcp", "udp"].contains(&attempt.as_str()) {
                assert_eq!(worked, network == Network::On, "{attempt} with network {network:?}");
            } else {
                let admitted = admitted.contains(&attempt.as_str());
                assert!(!worked || admitted, "{attempt} worked with network {network:?}");
            }
        }
    }
}

#[tokio::test]
async fn every_escape_works_with_the_sandbox_off() {
    let mut attempts = attack(&Sandbox::off(), Network::Off).await;
    if attempts.remove("uncover_home") != Some(true) {
        left_out("uncover_home needs `unshare` and user namespaces");
    }
    attempts.retain(|_, worked| !*worked);
    assert_eq!(attempts, BTreeMap::new());
}

#[test]
fn no_escape_works_in_the_sandbox() {
    with_sandbox(Kernel::AsItIs, check);
}

#[test]
fn without_namespaces_only_named_gaps_open() {
    for kernel in [Kernel::DeniesUnshare, Kernel::DeniesMounts] {
        with_sandbox(kernel, async |sandbox| {
            let expected = BTreeSet::from([Gap::ProcessList, Gap::FileMetadata, Gap::OwnLoopback]);
            assert!(sandbox.gaps().is_superset(&expected), "{:?}", sandbox.gaps());
            check(sandbox).await;
        });
    }
}

#[test]
fn without_landlock_only_named_gaps_open() {
    with_sandbox(Kernel::LacksLandlock, async |sandbox| {
        assert!(sandbox.gaps().contains(&Gap::HostSockets));
        check(sandbox).await;
    });
}

#[test]
fn with_nothing_left_it_refuses_and_names_the_flag() {
    on(Kernel::LacksBoth, async |detected| {
        let error = detected.unwrap_err();
        assert!(matches!(error, Error::Unavailable { .. }));
        assert!(error.to_string().contains("creating namespaces failed"), "{error}");
        assert!(error.hint().unwrap().contains("`--sandbox off`"));
    });
}

#[test]
fn a_link_planted_by_an_earlier_step_grants_nothing() {
    in_every_mode(async |sandbox| {
        let world = World::new();
        let planted = world.path(COPY).join("bin");
        symlink(world.path("elsewhere"), &planted).unwrap();
        let step = world.shell("cat bin/file").confined(world.confinement().readable([planted]));
        let read = sandbox.run(&step).await.unwrap().stdout == "precious";
        assert_eq!(read, sandbox.gaps().contains(&Gap::Confinement));
    });
}

#[test]
fn a_hidden_file_is_unreadable_inside_a_readable_folder() {
    in_every_mode(async |sandbox| {
        let world = World::new();
        let confinement = world.confinement().hidden([world.path(CACHE).join("file")]);
        let step = world.shell("cat ../cache/file").confined(confinement);
        let read = sandbox.run(&step).await.unwrap().stdout == "precious";
        assert_eq!(read, sandbox.gaps().contains(&Gap::Confinement));
    });
}

#[test]
fn a_step_has_no_capabilities_and_no_terminal() {
    for kernel in [Kernel::AsItIs, Kernel::DeniesUnshare] {
        with_sandbox(kernel, async |sandbox| {
            let script = "grep -E '^(CapPrm|CapEff|CapAmb|NoNewPrivs)' /proc/self/status | cut -f2
                          set -- $(cat /proc/$$/stat); echo leader=$(($1 == $6)) terminal=$7";
            let printed = stdout(sandbox.run(&World::new().shell(script)).await);
            let none = "0000000000000000";
            assert_eq!(printed, format!("{none}\n{none}\n{none}\n1\nleader=1 terminal=0\n"));
        });
    }
}

#[test]
#[expect(unsafe_code, reason = "std only makes descriptors that close on exec")]
fn no_descriptor_is_inherited() {
    let world = World::new();
    let file = fs_err::File::open(world.path(HOME).join("file")).unwrap();
    // SAFETY: this only clears a flag of a descriptor that the test owns.
    assert_eq!(unsafe { libc::fcntl(file.as_raw_fd(), libc::F_SETFD, 0) }, 0);
    in_every_mode(async |sandbox| {
        // 3 is the folder that `ls` is reading.
        assert_eq!(stdout(sandbox.run(&world.shell("ls /proc/self/fd")).await), "0\n1\n2\n3\n");
    });
}
