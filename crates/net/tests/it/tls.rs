//! Self-signed certificates, as `openssl req -x509` makes them.

use std::io::{Read as _, Write as _};
use std::net::TcpListener;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use net::{Authority, Request};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ServerConfig, ServerConnection, StreamOwned};

/// Writes `NAME.pem` and `NAME.key`.
fn generate(folder: &Path, name: &str, names: &str) {
    let request = format!(
        "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -config /dev/null \
         -addext basicConstraints=critical,CA:TRUE -keyout {name}.key -out {name}.pem {names}"
    );
    let mut openssl = Command::new("openssl");
    let output = openssl.args(request.split_whitespace()).current_dir(folder).output().unwrap();
    assert!(output.status.success(), "{output:?}");
}

/// Answers on a loopback port, with the certificate `name`.
fn serve(folder: &Path, name: &str) -> u16 {
    let certificate = CertificateDer::from_pem_file(folder.join(format!("{name}.pem"))).unwrap();
    let key = PrivateKeyDer::from_pem_file(folder.join(format!("{name}.key"))).unwrap();
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let config =
        ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
    let config = config.unwrap().with_no_client_auth().with_single_cert(vec![certificate], key);
    let config = Arc::new(config.unwrap());
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        for socket in listener.incoming().flatten() {
            let mut tls = StreamOwned::new(ServerConnection::new(config.clone()).unwrap(), socket);
            if tls.read(&mut [0; 4096]).is_ok() {
                drop(tls.write_all(b"HTTP/1.1 200 OK\r\ncontent-length: 0\r\n\r\n"));
            }
        }
    });
    port
}

#[tokio::test]
async fn a_self_signed_certificate_is_accepted_if_it_is_trusted_and_names_the_host() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    generate(folder, "address", "-subj /CN=a -addext subjectAltName=IP:127.0.0.1");
    generate(folder, "common", "-subj /CN=localhost");
    generate(folder, "other", "-subj /CN=localhost -addext subjectAltName=DNS:b.example");
    for (served, trusted, host, is_accepted) in [
        ("address", "address", "127.0.0.1", true),
        ("common", "common", "localhost", true),
        ("address", "common", "127.0.0.1", false),
        ("address", "address", "localhost", false),
        ("other", "other", "localhost", false),
    ] {
        let authority = Authority::File(folder.join(format!("{trusted}.pem")));
        let client = crate::client(|settings| settings.authorities.push(authority));
        let url = format!("https://{host}:{}/", serve(folder, served)).parse().unwrap();
        match client.send(&Request::get(url)).await {
            Ok(_) => assert!(is_accepted, "{served} at {host}, trusting {trusted}"),
            Err(error) => {
                assert!(!is_accepted && error.to_string().contains("certificate"), "{error}");
            }
        }
    }
}
