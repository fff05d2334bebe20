//! Brings a request into the one spelling that is signed, and takes the secrets out of its URLs.

use url::{Url, form_urlencoded};

use super::IssueError;
use crate::{json::Json, policy::chain::Chain};

const URLS: [&str; 3] = ["/provider_url", "/destination/url", "/x402_payload/challenge_url"];
const CHAINS: [&str; 2] = ["/chain", "/x402_payload/chain"];
const REDACTED: &str = "REDACTED";
/// A query member is a credential if a word of its name ends in one of the first, or is one of the second.
const CREDENTIAL_ENDINGS: [&str; 15] = [
    "key",
    "keys",
    "token",
    "tokens",
    "secrets",
    "sessid",
    "passcode",
    "secret",
    "password",
    "passwd",
    "signature",
    "credential",
    "credentials",
    "jwt",
    "auth",
];
const CREDENTIAL_WORDS: [&str; 12] = [
    "authorization",
    "sig",
    "pw",
    "pwd",
    "pass",
    "passphrase",
    "session",
    "sessionid",
    "sid",
    "bearer",
    "otp",
    "appid",
];
/// How deep a URL inside a query is searched. Anything deeper is taken for a credential.
const MOST_NESTED_URLS: usize = 4;

pub(super) fn make_plain(request: &mut Json<'static>) -> Result<(), IssueError> {
    for path in URLS {
        if let Some(value) = request.at_mut(path)
            && let Some(text) = value.as_str()
        {
            let url =
                plain_url(text).map_err(|problem| IssueError::Invalid { path: path.into(), problem })?;
            *value = url.into();
        }
    }
    for path in CHAINS {
        if let Some(value) = request.at_mut(path)
            && let Some(chain @ Chain::Evm(_)) = value.as_str().map(Chain::of)
        {
            *value = chain.to_string().into();
        }
    }
    Ok(())
}

/// The URL that is signed. The error never quotes the given one, which may hold a secret.
pub fn plain_url(text: &str) -> Result<String, String> {
    let not_a_url =
        |why: &dyn std::fmt::Display| format!("expected a URL such as https://shop.example/api ({why})");
    let mut url = Url::parse(text).map_err(|error| not_a_url(&error))?;
    let host = url.host_str().ok_or_else(|| not_a_url(&"it has no host"))?.trim_end_matches('.').to_owned();
    url.set_host(Some(&host)).map_err(|error| not_a_url(&error))?;
    // Both fail only for a URL that cannot have a user.
    let _ = url.set_username("").and(url.set_password(None));
    url.set_fragment(None);
    let query = url.query().map(|query| redacted(query, 0));
    url.set_query(query.as_deref());
    let is_origin = url.path() == "/" && url.query().is_none();
    Ok(url.as_str().strip_suffix('/').filter(|_| is_origin).unwrap_or(url.as_str()).into())
}

/// Whether a URL has a user, a password or a credential in its query or fragment.
pub(crate) fn holds_credential(url: &str) -> bool {
    holds_nested_credential(url, 0)
}

/// Whether any web address in a capsule or a statement has one, as an executor's evidence may.
pub fn shows_credential(proof: &str) -> bool {
    let has_secret_url = |value: &Json<'_>| {
        let mut words =
            value.as_str().unwrap_or_default().split(|letter: char| letter.is_whitespace() || letter == '"');
        let is_secret_url = |word: &str| word.contains("://") && holds_credential(word);
        value.as_str().is_some_and(is_secret_url) || words.any(is_secret_url)
    };
    let places = ["/request", "/policy/policy_snapshot/providers", "/audit", "/events"];
    Json::parse(proof).is_ok_and(|json| places.iter().any(|place| json.at(place).holds(has_secret_url)))
}

fn holds_nested_credential(text: &str, depth: usize) -> bool {
    let has_user = Url::parse(text).is_ok_and(|url| !url.username().is_empty() || url.password().is_some());
    let mut queries = text.splitn(2, ['?', '#']).skip(1).flat_map(|rest| rest.split('#'));
    has_user || queries.any(|query| depth == MOST_NESTED_URLS || redacted(query, depth) != query)
}

fn redacted(query: &str, depth: usize) -> String {
    let member = |written: &str| {
        let pair = written.trim_end_matches(['&', ';']);
        let is_secret = form_urlencoded::parse(pair.as_bytes()).any(|(name, value)| {
            !value.is_empty() && (is_credential(&name) || holds_nested_credential(&value, depth + 1))
        });
        let name = pair.split('=').next().unwrap_or_default();
        is_secret.then(|| format!("{name}={REDACTED}"))
    };
    // Few servers split at a semicolon, so what follows one in a secret belongs to that secret.
    let members = query.split('&').map(|written| {
        let parts =
            || written.split(';').map(|part| member(part).unwrap_or_else(|| part.into())).collect::<Vec<_>>();
        member(written).unwrap_or_else(|| parts().join(";"))
    });
    members.collect::<Vec<_>>().join("&")
}

fn is_credential(name: &str) -> bool {
    // In camel case, a capital after a small letter starts a word too.
    let words = name.as_bytes().chunk_by(|a, b| !(a.is_ascii_lowercase() && b.is_ascii_uppercase()));
    let apart: Vec<_> = words.map(String::from_utf8_lossy).collect();
    let name = format!("{name} {}", apart.join(" ")).to_ascii_lowercase();
    name.split(|c: char| !c.is_ascii_alphabetic()).any(|word| {
        CREDENTIAL_WORDS.contains(&word) || CREDENTIAL_ENDINGS.iter().any(|ending| word.ends_with(ending))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_is_signed_plainly_and_without_its_secrets() {
        for (written, plain) in [
            ("HTTPS://ｓhop.exam\u{ad}ple.:443/", "https://shop.example"),
            ("https://shop.example/good/%2e%2e/bad/#access_token=s", "https://shop.example/bad/"),
            (
                "https://me:s@shop.example/?q=a%20b&apiKey=s;t&keyword=k",
                "https://shop.example/?q=a%20b&apiKey=REDACTED&keyword=k",
            ),
            (
                "https://shop.example/?X-Amz-Signature=s&%74oken[0]=s",
                "https://shop.example/?X-Amz-Signature=REDACTED&%74oken[0]=REDACTED",
            ),
            (
                "https://shop.example/?a=1;token=s&to=https%3A%2F%2Fb%2F%3Fkey%3Ds",
                "https://shop.example/?a=1;token=REDACTED&to=REDACTED",
            ),
        ] {
            assert_eq!(plain_url(written).as_deref(), Ok(plain));
            assert_eq!(plain_url(plain).as_deref(), Ok(plain));
            assert!(!holds_credential(plain));
        }
        assert!(
            holds_credential("https://shop.example/#access_token=s")
                && holds_credential("https://me@shop.example")
        );
    }
}
