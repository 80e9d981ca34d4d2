//! HTTP downloads with timeouts, retries and a size limit.

use std::io::{self, Read, Write};
use std::net::IpAddr;
use std::time::Duration;

use ureq::http::header::{AUTHORIZATION, LOCATION};
use ureq::http::{Method, Request, Uri};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Body, Proxy};

/// The default for the longest wait for a connection, or for the next bytes of a response.
pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);
/// The delay before each retry of a transient failure.
const RETRY_DELAYS: [Duration; 2] = [Duration::from_millis(250), Duration::from_secs(1)];
const MAX_REDIRECT_COUNT: usize = 10;

/// A failed request.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the messages describe the variants")]
pub enum Error {
    #[error("{url:?} is not a URL that starts with http:// or https://")]
    Url { url: String },
    #[error("the server returned HTTP status {status}")]
    Status { status: u16 },
    #[error("the server redirected more than {MAX_REDIRECT_COUNT} times")]
    TooManyRedirects,
    #[error("the server redirected from https:// to http://")]
    InsecureRedirect,
    #[error("the response is over the limit of {max_bytes} bytes")]
    TooLarge { max_bytes: u64 },
    #[error("the server did not respond within the timeout")]
    Timeout,
    #[error("{0}")]
    Network(String),
    #[error("{0}")]
    Write(io::Error),
}

impl Error {
    fn from_client(error: impl Into<ureq::Error>) -> Self {
        match error.into() {
            ureq::Error::StatusCode(status) => Self::Status { status },
            ureq::Error::Timeout(_) => Self::Timeout,
            ureq::Error::Io(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
                Self::Network("the connection closed before the end of the response".into())
            }
            ureq::Error::Io(error) => Self::Network(error.to_string()),
            error => Self::Network(error.to_string()),
        }
    }
}

/// Calls `request` again after a timeout, a network failure or status 429 or 5xx, at most twice.
pub fn retry<T>(mut request: impl FnMut() -> Result<T, Error>) -> Result<T, Error> {
    for delay in RETRY_DELAYS {
        match request() {
            Err(Error::Timeout | Error::Network(_) | Error::Status { status: 429 | 500.. }) => {
                std::thread::sleep(delay)
            }
            result => return result,
        }
    }
    request()
}

/// A response with status 200, or a redirect.
pub struct Response(ureq::http::Response<Body>);

impl Response {
    /// Returns the value of the header `name`, if it is present and ASCII.
    pub fn get_header(&self, name: &str) -> Option<&str> {
        self.0.headers().get(name)?.to_str().ok()
    }

    /// Whether the status is 3xx.
    pub fn is_redirect(&self) -> bool {
        self.0.status().is_redirection()
    }
}

/// A blocking HTTP client for one server.
pub struct Client {
    agent: Agent,
    base_uri: Uri,
    token: Option<String>,
}

impl Client {
    /// Creates a client for URLs under `base_url`.
    ///
    /// `token` is sent as a bearer token, only to the scheme, host and port of `base_url`. `timeout`
    /// limits each wait for a connection or for more bytes, and not a whole download.
    pub fn new(base_url: &str, token: Option<String>, timeout: Duration) -> Result<Self, Error> {
        let base_uri = parse_url(base_url)?;
        // A proxy cannot reach a mirror on this machine.
        let host = base_uri.host().unwrap_or_default().trim_matches(['[', ']']);
        let is_local = host == "localhost" || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback());
        let tls = TlsConfig::builder().root_certs(RootCerts::PlatformVerifier);
        // A longer one could overflow the clock.
        let timeout = Some(timeout.min(Duration::from_hours(24)));
        let config = Agent::config_builder()
            .tls_config(tls.build())
            .proxy(Proxy::try_from_env().filter(|_| !is_local))
            .user_agent(concat!("event-detection/", env!("CARGO_PKG_VERSION")))
            .accept_encoding("identity")
            // ureq would forward the token to another port of the same host.
            .max_redirects(0)
            .timeout_resolve(timeout)
            .timeout_connect(timeout)
            .timeout_per_read(timeout)
            .timeout_per_write(timeout);
        Ok(Self { agent: config.build().into(), base_uri, token })
    }

    /// Sends a HEAD request. `should_follow` is called with each redirect; if it returns `false`,
    /// that redirect is the result.
    pub fn send_head(
        &self,
        url: &str,
        should_follow: &mut dyn FnMut(&Response) -> bool,
    ) -> Result<Response, Error> {
        self.send(Method::HEAD, url, should_follow)
    }

    /// Copies the body at `url` to `output`, and returns its length. `progress` gets the byte count.
    /// A body that is shorter than its `Content-Length` is an error.
    pub fn download(
        &self,
        url: &str,
        max_bytes: u64,
        output: &mut dyn Write,
        progress: &dyn Fn(u64),
    ) -> Result<u64, Error> {
        let mut body = self.send(Method::GET, url, &mut |_| true)?.0.into_body().into_reader();
        let (mut buffer, mut byte_count) = (vec![0; 1 << 17], 0);
        loop {
            let length = body.read(&mut buffer).map_err(Error::from_client)?;
            if length == 0 {
                return Ok(byte_count);
            }
            byte_count += length as u64;
            if byte_count > max_bytes {
                return Err(Error::TooLarge { max_bytes });
            }
            output.write_all(&buffer[..length]).map_err(Error::Write)?;
            progress(byte_count);
        }
    }

    fn send(
        &self,
        method: Method,
        url: &str,
        should_follow: &mut dyn FnMut(&Response) -> bool,
    ) -> Result<Response, Error> {
        let mut uri = parse_url(url)?;
        for _ in 0..=MAX_REDIRECT_COUNT {
            let mut request = Request::builder().method(&method).uri(&uri);
            if let Some(token) = &self.token
                && get_origin(&uri) == get_origin(&self.base_uri)
            {
                request = request.header(AUTHORIZATION, format!("Bearer {token}"));
            }
            let request = request.body(()).map_err(Error::from_client)?;
            let response = Response(self.agent.run(request).map_err(Error::from_client)?);
            let status = response.0.status().as_u16();
            match response.get_header(LOCATION.as_str()).filter(|_| response.is_redirect()) {
                Some(location) if should_follow(&response) => {
                    uri = resolve_redirect(&uri, location)?
                }
                None if status != 200 => return Err(Error::Status { status }),
                _ => return Ok(response),
            }
        }
        Err(Error::TooManyRedirects)
    }
}

fn parse_url(url: &str) -> Result<Uri, Error> {
    let uri = url.parse::<Uri>().ok();
    let uri = uri.filter(|uri| matches!(uri.scheme_str(), Some("http" | "https")));
    uri.ok_or_else(|| Error::Url { url: url.to_owned() })
}

/// Returns whether the scheme is HTTPS, the host in lower case, and the port.
fn get_origin(uri: &Uri) -> (bool, Option<String>, u16) {
    let is_https = uri.scheme_str() == Some("https");
    let port = uri.port_u16().unwrap_or(if is_https { 443 } else { 80 });
    (is_https, uri.host().map(str::to_ascii_lowercase), port)
}

/// Resolves the `Location` header of a response from `base`.
fn resolve_redirect(base: &Uri, location: &str) -> Result<Uri, Error> {
    let scheme = base.scheme_str().unwrap_or_default();
    let authority = base.authority().map_or("", |authority| authority.as_str());
    let directory = base.path().rsplit_once('/').unwrap_or_default().0;
    let target = parse_url(location).or_else(|_| {
        parse_url(&match location.as_bytes() {
            [b'/', b'/', ..] => format!("{scheme}:{location}"),
            [b'/', ..] => format!("{scheme}://{authority}{location}"),
            _ => format!("{scheme}://{authority}{directory}/{location}"),
        })
    })?;
    let is_downgrade = scheme == "https" && target.scheme_str() == Some("http");
    if is_downgrade { Err(Error::InsecureRedirect) } else { Ok(target) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn redirects_resolve_against_their_base_and_never_downgrade() {
        let base = parse_url("https://hub.test:8443/a/b?c=/d").unwrap();
        for (location, expected) in [
            ("https://cdn.test/x?y=1", "https://cdn.test/x?y=1"),
            ("//cdn.test/x", "https://cdn.test/x"),
            ("/x?y=%2F", "https://hub.test:8443/x?y=%2F"),
            ("x", "https://hub.test:8443/a/x"),
        ] {
            assert_eq!(resolve_redirect(&base, location).unwrap(), expected);
        }
        let downgrade = resolve_redirect(&base, "http://hub.test:8443/x");
        assert!(matches!(downgrade, Err(Error::InsecureRedirect)));
    }
}
