//! Web addresses, as far as replay must understand them. An issuer first brings each into plain form.

use std::{
    fmt,
    net::{Ipv4Addr, Ipv6Addr},
};

use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, percent_encode};

const ESCAPED_IN_SEGMENT: &AsciiSet = &CONTROLS.add(b' ').add(b'%').add(b'/').add(b'?').add(b'#').add(b'\\');

/// An origin and a path, whichever way they were spelt. The query plays no part.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct WebAddress {
    scheme: String,
    /// The host, and the port unless it is the scheme's own.
    authority: String,
    /// Decoded, and none of them empty.
    segments: Vec<Vec<u8>>,
}

impl WebAddress {
    /// `None` for whatever a client might read as another host than it seems to name.
    pub fn parse(url: &str) -> Option<Self> {
        if url.contains(|c: char| c.is_ascii_control()) || url.trim() != url {
            return None;
        }
        let (origin, path) = origin_and_resolved_path(url)?;
        let (scheme, authority) =
            origin.to_ascii_lowercase().split_once("://").map(|(a, b)| (a.to_owned(), b.to_owned()))?;
        let (host, port) = split_port(&authority);
        let host = host.trim_end_matches('.');
        let port = port.filter(|port| !port.is_empty()).map(str::parse::<u16>).transpose().ok()?;
        let authority = match (&*scheme, port) {
            (_, None) | ("https", Some(443)) | ("http", Some(80)) => host.into(),
            (_, Some(port)) => format!("{host}:{port}"),
        };
        let segments = path.iter().filter(|it| !it.is_empty()).map(|it| percent_decode_str(it).collect());
        is_plain_host(host).then(|| Self { scheme, authority, segments: segments.collect() })
    }

    pub fn origin(&self) -> Self {
        Self { segments: vec![], ..self.clone() }
    }

    pub fn depth(&self) -> usize {
        self.segments.len()
    }

    pub fn is_under(&self, base: &Self) -> bool {
        self.scheme == base.scheme
            && self.authority == base.authority
            && self.segments.starts_with(&base.segments)
    }

    /// The segments as the most forgiving server reads them: decoded twice, in any letter case, and without `;`
    /// parameters.
    fn lenient_segments(&self) -> Vec<Vec<u8>> {
        let decoded: Vec<u8> = percent_encoding::percent_decode(&self.segments.join(&b'/')).collect();
        let name = |segment: &[u8]| {
            segment
                .split(|byte| b";\0".contains(byte))
                .next()
                .unwrap_or_default()
                .trim_ascii()
                .to_ascii_lowercase()
        };
        decoded.split(|byte| b"/\\".contains(byte)).map(name).collect()
    }

    /// Whether some servers would find a `..` in it, and others not.
    pub fn hides_a_step_up(&self) -> bool {
        self.lenient_segments().iter().any(|segment| segment == b"..")
    }

    /// The address as that server reads it, over either scheme and with one spelling of an IP address.
    pub fn leniently(&self) -> Self {
        let mut segments: Vec<Vec<u8>> = vec![];
        for segment in self.lenient_segments() {
            match &segment[..] {
                b"" | b"." => {}
                b".." => drop(segments.pop()),
                _ => segments.push(segment),
            }
        }
        let scheme = if self.scheme == "http" { "https" } else { &self.scheme };
        let (host, _) = split_port(&self.authority);
        let authority = match host.trim_matches(['[', ']']).parse::<Ipv6Addr>() {
            Ok(address) => format!("{}{}", address.to_canonical(), &self.authority[host.len()..]),
            Err(_) => self.authority.clone(),
        };
        Self { scheme: scheme.into(), authority, segments }
    }

    /// The same over any scheme, so that an entry which is mistyped as `htps://` is not passed by.
    pub fn in_any_scheme(&self) -> Self {
        let authority = self.authority.trim_suffix(":443").trim_suffix(":80").into();
        Self { scheme: "https".into(), authority, ..self.clone() }.leniently()
    }
}

impl fmt::Display for WebAddress {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}://{}", self.scheme, self.authority)?;
        self.segments
            .iter()
            .try_for_each(|it| write!(formatter, "/{}", percent_encode(it, ESCAPED_IN_SEGMENT)))
    }
}

fn is_plain_host(host: &str) -> bool {
    if let Some(ipv6) = host.strip_circumfix('[', ']') {
        return ipv6.chars().all(|c| c.is_ascii_hexdigit() || c == ':');
    }
    // Clients read a host that ends in a number as an IPv4 address, which has many spellings.
    let last_label = host.rsplit('.').next().unwrap_or_default();
    if last_label.starts_with("0x") || last_label.bytes().all(|byte| byte.is_ascii_digit()) {
        return host.parse::<Ipv4Addr>().is_ok();
    }
    host.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c))
}

fn split_port(authority: &str) -> (&str, Option<&str>) {
    match authority.rsplit_once(':') {
        Some((host, port)) if !port.contains(']') => (host, Some(port)),
        _ => (authority, None),
    }
}

/// The origin as it is written, and the path's segments once `.` and `..` are resolved as a client does.
fn origin_and_resolved_path(url: &str) -> Option<(&str, Vec<&str>)> {
    host_of(url)?;
    let address = url.split(['?', '#']).next()?;
    let authority_start = address.find("://")? + "://".len();
    let path_start =
        address[authority_start..].find(['/', '\\']).map_or(address.len(), |at| authority_start + at);
    let (origin, path) = address.split_at(path_start);
    let mut segments = vec![];
    for segment in path.split(['/', '\\']).skip(1) {
        match &*percent_decode_str(segment).collect::<Vec<u8>>() {
            b"." => {}
            b".." => drop(segments.pop()),
            _ => segments.push(segment),
        }
    }
    Some((origin, segments))
}

/// The URL that a client asks for, without its query. All else stays as it is written.
pub(crate) fn with_dots_resolved(url: &str) -> String {
    let url = url.trim_matches(|c| c <= ' ').replace(['\t', '\n', '\r'], "");
    match origin_and_resolved_path(&url) {
        Some((origin, segments)) => format!("{origin}/{}", segments.join("/")),
        None => url,
    }
}

/// The host of a URL. The reference takes any string as a URL, so a strict parser would refuse genuine ones.
pub(crate) fn host_of(url: &str) -> Option<&str> {
    let (scheme, rest) = url.split_once("://")?;
    let authority = rest.split(['/', '\\', '?', '#']).next()?.rsplit('@').next()?;
    let (host, _) = split_port(authority);
    let is_scheme = scheme.starts_with(|c: char| c.is_ascii_alphanumeric())
        && scheme.chars().all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c));
    (is_scheme && !host.trim().is_empty()).then_some(host)
}

/// Whether `url` is `base`, or goes on from it with a slash. Trailing slashes do not count.
pub(crate) fn continues(url: &str, base: &str) -> bool {
    let rest = url.trim_end_matches('/').strip_prefix(base.trim_end_matches('/'));
    rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hosts() {
        for (url, host) in [
            ("https://shop.example/café menu", Some("shop.example")),
            ("https://shop.example@evil.example:8443/", Some("evil.example")),
            ("http://[::1]/x", Some("[::1]")),
            ("https:", None),
            ("https://", None),
            ("https:///path", None),
            ("https://:443", None),
            ("/x?u=https://shop.example", None),
        ] {
            assert_eq!(host_of(url), host, "{url}");
        }
    }

    #[test]
    fn spellings_of_one_address_are_one_and_doubtful_hosts_are_none() {
        let plain = |url| WebAddress::parse(url).map(|address| address.to_string());
        for url in [
            "HTTPS://A.example.:443//%65vil/?x=/y",
            "https://a.example/good/%2E./evil#z",
            "https://a.example\\evil",
        ] {
            assert_eq!(plain(url).as_deref(), Some("https://a.example/evil"), "{url}");
        }
        for url in [
            "https://u@a.example",
            "https://ａ.example",
            "http://0x7f.1",
            "https://a.example ",
            "https://%61.b",
        ] {
            assert_eq!(plain(url), None, "{url}");
        }
    }
}
