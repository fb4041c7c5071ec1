//! TLS with the user's own authorities, of which a server's self-signed certificate may be one.

use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::verify_server_name;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, Error, SignatureScheme};

/// Trusts `authorities` besides the system's.
pub(crate) fn trusting(authorities: Vec<CertificateDer<'static>>) -> Result<ClientConfig, Error> {
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let standard = rustls_platform_verifier::Verifier::new_with_extra_roots(
        authorities.clone(),
        Arc::clone(&provider),
    )?;
    let mut config = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(Verifier { standard, authorities }))
        .with_no_client_auth();
    config.alpn_protocols = vec!["h2".into(), "http/1.1".into()];
    Ok(config)
}

/// `openssl req -x509` marks a certificate as an authority, which rustls refuses from a server.
/// Node accepts it if it is itself trusted, and so does this.
#[derive(Debug)]
struct Verifier {
    standard: rustls_platform_verifier::Verifier,
    authorities: Vec<CertificateDer<'static>>,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        match self.standard.verify_server_cert(certificate, intermediates, name, ocsp, now) {
            // The dates are checked before this refusal, and the name after it.
            Err(Error::InvalidCertificate(CertificateError::Other(refusal)))
                if refusal.0.downcast_ref() == Some(&webpki::Error::CaUsedAsEndEntity)
                    && self.authorities.iter().any(|trusted| trusted == certificate) =>
            {
                check_name(certificate, name).map(|()| ServerCertVerified::assertion())
            }
            verdict => verdict,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.standard.verify_tls12_signature(message, certificate, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.standard.verify_tls13_signature(message, certificate, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.standard.supported_verify_schemes()
    }
}

/// Like Node, this falls back on the common name of a certificate that lists no host.
fn check_name(certificate: &CertificateDer<'_>, name: &ServerName<'_>) -> Result<(), Error> {
    match (verify_server_name(&ParsedCertificate::try_from(certificate)?, name), name) {
        (Err(_), ServerName::DnsName(host)) if is_only_name(certificate, host.as_ref()) => Ok(()),
        (verdict, _) => verdict,
    }
}

fn is_only_name(certificate: &CertificateDer<'_>, host: &str) -> bool {
    /// The attribute's identifier in DER. A string's tag, length and bytes follow it.
    const COMMON_NAME: &[u8] = b"\x06\x03\x55\x04\x03";
    let Ok(parsed) = webpki::EndEntityCert::try_from(certificate) else { return false };
    let is_host = |field: &[u8]| {
        matches!(field.strip_prefix(COMMON_NAME), Some([_, length, text @ ..])
            if usize::from(*length) == host.len() && text.eq_ignore_ascii_case(host.as_bytes()))
    };
    parsed.valid_dns_names().next().is_none()
        && parsed.subject().windows(COMMON_NAME.len() + 2 + host.len()).any(is_host)
}
