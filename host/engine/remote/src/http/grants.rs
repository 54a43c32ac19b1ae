//! The hosts that a run may send requests to. Nothing here touches the network.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::str::FromStr;

use anyhow::{Result, ensure};
use serde::Deserialize;
use url::{Host, Url};

/// `HOST` or `HOST:PORT`, as the person who runs a workflow has granted it.
#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct HostGrant {
    host: Host,
    port: Option<u16>,
}

impl FromStr for HostGrant {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const HINT: &str = "it must be one host, such as example.com, example.com:8443 or [::1]:8080";
        let (host, port) = match text.rsplit_once(':').filter(|_| !text.ends_with(']')) {
            Some((host, port)) => (host, Some(port.parse().map_err(|_| HINT)?)),
            None => (text, None),
        };
        Ok(Self { host: Host::parse(host).ok().filter(|_| !host.contains('*')).ok_or(HINT)?, port })
    }
}

impl TryFrom<String> for HostGrant {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl HostGrant {
    /// Exactly a URL's host and port. The URL must be `http` or `https`.
    pub(crate) fn of(url: &Url) -> Result<Self> {
        ensure!(matches!(url.scheme(), "http" | "https"), "only http and https are supported, not {}", url.scheme());
        let host = url.host().ok_or_else(|| anyhow::anyhow!("the URL has no host"))?.to_owned();
        Ok(Self { host, port: url.port_or_known_default() })
    }

    /// Whether it is this machine, which no proxy could reach.
    pub(super) fn is_loopback(&self) -> bool {
        match &self.host {
            Host::Domain(name) => name == "localhost",
            Host::Ipv4(ip) => ip.is_loopback(),
            Host::Ipv6(ip) => ip.is_loopback(),
        }
    }

    pub(super) fn covers(&self, wanted: &Self) -> bool {
        self.host == wanted.host && (self.port.is_none() || self.port == wanted.port)
    }
}

impl std::fmt::Display for HostGrant {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "{}", self.host)?;
        self.port.map_or(Ok(()), |port| write!(formatter, ":{port}"))
    }
}

/// Checks a URL's host by name, before it is looked up.
pub fn check_name(grants: &[HostGrant], url: &Url) -> Result<()> {
    let wanted = HostGrant::of(url)?;
    let flag = HostGrant { port: url.port(), ..wanted.clone() };
    let is_granted = grants.iter().any(|grant| grant.covers(&wanted));
    ensure!(is_granted, "this run may not reach {}; --allow-net {flag} grants it", wanted.host);
    Ok(())
}

/// Checks an address that the granted `name` has resolved to. One that is not public needs a grant of its own.
pub fn check_address(grants: &[HostGrant], name: &str, address: SocketAddr) -> Result<()> {
    let is_granted = |host| {
        let wanted = HostGrant { host, port: Some(address.port()) };
        grants.iter().any(|grant| grant.covers(&wanted))
    };
    let ip = address.ip().to_canonical();
    let host = match ip {
        IpAddr::V4(ip) => Host::Ipv4(ip),
        IpAddr::V6(ip) => Host::Ipv6(ip),
    };
    ensure!(
        is_public(ip) || is_granted(host) || (ip.is_loopback() && is_granted(Host::Domain("localhost".to_owned()))),
        "{name} resolves to {ip}, which is not a public address; --allow-net {address} grants it"
    );
    Ok(())
}

fn is_public(ip: IpAddr) -> bool {
    match ip {
        IpAddr::V4(ip) => {
            // This network, carriers' shared space, protocol assignments, benchmarking, and multicast and above.
            let is_special =
                matches!(ip.octets(), [0 | 224.., ..] | [100, 64..128, ..] | [192, 0, 0, _] | [198, 18..20, ..]);
            !(is_special || ip.is_loopback() || ip.is_private() || ip.is_link_local() || ip.is_documentation())
        }
        IpAddr::V6(ip) => match ip.segments() {
            // NAT64 and 6to4 lead to the IPv4 address inside them.
            [0x64, 0xFF9B, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => {
                is_public(Ipv4Addr::from_bits(u32::from(high) << 16 | u32::from(low)).into())
            }
            [0x2001, 0 | 0xDB8, ..] => false,
            [first, ..] => (0x2000..0x4000).contains(&first),
        },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn grants(texts: &[&str]) -> Vec<HostGrant> {
        texts.iter().map(|text| text.parse().unwrap()).collect()
    }

    fn allows(granted: &[&str], address: &str) -> bool {
        check_address(&grants(granted), "api.example", address.parse().unwrap()).is_ok()
    }

    #[test]
    fn a_granted_name_may_resolve_only_to_public_addresses() {
        let inner_v4 = ["127.0.0.1", "0.0.0.0", "10.1.2.3", "172.31.0.1", "192.168.1.1", "169.254.0.7", "100.64.0.1"];
        let inner_v6 =
            ["[::1]", "[::]", "[fe80::1]", "[fd00::1]", "[::ffff:10.0.0.1]", "[64:ff9b::a00:1]", "[2002:7f00:1::]"];
        for ip in inner_v4.into_iter().chain(inner_v6) {
            assert!(!allows(&["api.example"], &format!("{ip}:443")), "{ip}");
        }
        for ip in ["172.32.0.1", "100.128.0.1", "[2a00::1]", "[::ffff:172.32.0.1]"] {
            assert!(allows(&["api.example"], &format!("{ip}:443")), "{ip}");
        }
    }

    #[test]
    fn an_inner_address_is_allowed_by_its_own_grant() {
        assert!(allows(&["api.example", "10.1.2.3"], "10.1.2.3:443"));
        assert!(!allows(&["api.example", "10.1.2.3:80"], "10.1.2.3:443"));
        assert!(allows(&["localhost"], "127.0.0.1:80") && allows(&["localhost:80"], "[::1]:80"));
        assert!(!allows(&["localhost"], "10.1.2.3:80") && !allows(&["localhost:81"], "127.0.0.1:80"));
    }

    #[test]
    fn a_name_must_match_whole() {
        let granted = grants(&["API.example", "files.example:8443"]);
        let allows = |url: &str| check_name(&granted, &url.parse().unwrap()).is_ok();
        assert!(
            allows("https://api.example/x") && allows("http://api.example:81") && allows("https://files.example:8443")
        );
        for url in
            ["https://x.api.example", "https://api.example@other.example", "https://files.example", "ftp://api.example"]
        {
            assert!(!allows(url), "{url}");
        }
        assert!(["*.example", "https://api.example", "a/b", ""].iter().all(|text| text.parse::<HostGrant>().is_err()));
    }
}
