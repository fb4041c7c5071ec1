//! Carries connections from a private loopback to one address outside.

#![cfg_attr(not(target_os = "linux"), expect(dead_code, reason = "only Linux has such a loopback"))]

use std::io;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use percent_encoding::percent_decode_str;
use tokio::io::{AsyncReadExt as _, AsyncWriteExt as _, copy_bidirectional};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use url::Url;
use vocab::Secret;

use crate::Address;
use crate::address::Host;

const MOST_HEADER_BYTES: usize = 16 << 10;

/// The user's own HTTP proxy.
#[derive(Clone, Debug)]
pub struct Proxy {
    address: Secret,
    exceptions: String,
}

impl Proxy {
    /// `address` and `exceptions` are the values of `HTTPS_PROXY` and `NO_PROXY`.
    pub fn new(address: Secret, exceptions: impl Into<String>) -> Self {
        Self { address, exceptions: exceptions.into() }
    }

    fn serves(&self, target: &Address) -> bool {
        let host = match &target.host {
            Host::Name(name) => format!(".{name}"),
            Host::Ip(ip) if !ip.is_loopback() => format!(".{ip}"),
            Host::Ip(_) | Host::Localhost => return false,
        };
        let mut exceptions = self.exceptions.split([',', ' ']).filter(|it| !it.is_empty());
        !exceptions.any(|it| {
            it == "*" || host.ends_with(&format!(".{}", it.trim_start_matches(['*', '.'])))
        })
    }

    async fn tunnel(&self, target: &Address) -> io::Result<TcpStream> {
        let address = self.address.expose();
        let url = Url::parse(&format!("http://{}", address.trim_start_matches("http://")));
        let url = url.map_err(io::Error::other)?;
        let (host, port) = (url.host_str().unwrap_or_default(), url.port().unwrap_or(80));
        let mut stream = TcpStream::connect(format!("{host}:{port}")).await?;
        let mut request = format!("CONNECT {target} HTTP/1.1\r\nHost: {target}\r\n");
        if let Some(password) = url.password() {
            let pair = format!("{}:{password}", url.username());
            let pair: Vec<_> = percent_decode_str(&pair).collect();
            request.extend(["Proxy-Authorization: Basic ", &BASE64_STANDARD.encode(pair), "\r\n"]);
        }
        stream.write_all(format!("{request}\r\n").as_bytes()).await?;
        // Whatever follows the answer belongs to the tunnel, so this must not read ahead.
        let mut answer = Vec::new();
        while !answer.ends_with(b"\r\n\r\n") && answer.len() < MOST_HEADER_BYTES {
            answer.push(stream.read_u8().await?);
        }
        match answer.split(|&byte| byte == b' ').nth(1) {
            Some([b'2', ..]) => Ok(stream),
            _ => Err(io::ErrorKind::ConnectionRefused.into()),
        }
    }
}

/// Relays each connection until it is dropped. One that cannot be carried on is closed.
pub(crate) async fn serve(listener: TcpListener, target: Address, proxy: Option<Proxy>) {
    let proxy = proxy.filter(|proxy| proxy.serves(&target));
    let mut connections = JoinSet::new();
    while let Ok((mut inside, _)) = listener.accept().await {
        while connections.try_join_next().is_some() {}
        let (target, proxy) = (target.clone(), proxy.clone());
        connections.spawn(async move {
            let mut outside = match proxy {
                Some(proxy) => proxy.tunnel(&target).await?,
                None => TcpStream::connect(target.to_string()).await?,
            };
            inside.set_nodelay(true).and_then(|()| outside.set_nodelay(true))?;
            copy_bidirectional(&mut inside, &mut outside).await
        });
    }
}
