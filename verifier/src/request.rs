//! An agent's payment request (`request.aprp`), held to its schema.

use rust_decimal::Decimal;
use serde::Deserialize;

use crate::{
    Time,
    crypto::{ethereum::from_0x, is_lower_hex},
    json::{AnyObject, Json, NotNull, ShapeError, text_type},
};

fn has_length(text: &str, lengths: std::ops::RangeInclusive<usize>) -> bool {
    lengths.contains(&text.chars().count())
}

/// Characters that are `plain`, or after the first also among `punctuation`.
fn is_word(text: &str, plain: fn(char) -> bool, punctuation: &str) -> bool {
    text.starts_with(plain) && text.chars().all(|c| plain(c) || punctuation.contains(c))
}

fn is_lower_or_digit(character: char) -> bool {
    character.is_ascii_lowercase() || character.is_ascii_digit()
}

fn is_amount(text: &str) -> bool {
    let is_digits = |part: &str| is_word(part, |c| c.is_ascii_digit(), "");
    let (whole, fraction) = text.split_once('.').unwrap_or((text, "0"));
    is_digits(whole)
        && (whole == "0" || !whole.starts_with('0'))
        && is_digits(fraction)
        && fraction.len() <= 18
}

fn is_ulid(text: &str) -> bool {
    let is_crockford = |c: char| c.is_ascii_digit() || (c.is_ascii_uppercase() && !"ILOU".contains(c));
    text.len() == 26 && text.starts_with(|c| ('0'..='7').contains(&c)) && text.chars().all(is_crockford)
}

text_type!(AgentId, "3 to 64 of a-z, 0-9, _ and -", |text| {
    has_length(text, 3..=64) && is_word(text, is_lower_or_digit, "_-")
});
text_type!(TaskId, "1 to 64 of A-Z, a-z, 0-9, ., _, : and -", |text| {
    has_length(text, 1..=64) && is_word(text, |c| c.is_ascii_alphanumeric(), "._:-")
});
text_type!(Token, "2 to 16 of A-Z and 0-9", |text| {
    has_length(text, 2..=16) && is_word(text, |c| c.is_ascii_uppercase() || c.is_ascii_digit(), "")
});
text_type!(Chain, "2 to 32 of a-z, 0-9, _ and -", |text| {
    has_length(text, 2..=32) && is_word(text, is_lower_or_digit, "_-")
});
text_type!(Amount, "an amount such as \"0.25\", with at most 18 decimals", |text| is_amount(text));
text_type!(Nonce, "a ULID: 26 of 0-9 and A-Z but I, L, O and U", |text| is_ulid(text));
text_type!(Address, "0x and 40 hex digits", |text| from_0x::<20>(text).is_some());
text_type!(Hash, "64 lower-case hex digits", |text| is_lower_hex(text, 64));
text_type!(Url, "at most 2048 characters", |text| has_length(text, 0..=2048));
text_type!(ShortName, "2 to 32 characters", |text| has_length(text, 2..=32));
text_type!(ContentType, "at most 128 characters", |text| has_length(text, 0..=128));
text_type!(ProviderSignature, "at most 256 characters", |text| has_length(text, 0..=256));
text_type!(Intent: "purchase_api_call" | "purchase_dataset" | "pay_compute_job" | "pay_agent_service" | "tip");
text_type!(Protocol: "x402" | "l402" | "erc20_transfer" | "smart_account_session");
text_type!(RiskClass: "low" | "medium" | "high" | "critical");
text_type!(Currency: "USD");
text_type!(Method: "GET" | "POST" | "PUT" | "PATCH" | "DELETE");
text_type!(ResultKind: "json" | "file" | "receipt" | "none");
text_type!(DestinationType: "x402_endpoint" | "eoa" | "smart_account" | "erc20_transfer");

/// A `version` member that must be 1.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "u64")]
pub(crate) struct VersionOne;

impl TryFrom<u64> for VersionOne {
    type Error = &'static str;

    fn try_from(version: u64) -> Result<Self, Self::Error> {
        if version == 1 { Ok(Self) } else { Err("1") }
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
#[expect(dead_code, reason = "some members are only held to their form")]
pub(crate) struct Request {
    pub agent_id: AgentId,
    pub task_id: TaskId,
    pub intent: Intent,
    pub amount: Money,
    pub token: Token,
    destination: AnyObject,
    /// What `destination` says, whichever of its four forms it has.
    #[serde(skip)]
    pub to: Destination,
    pub payment_protocol: Protocol,
    pub chain: Chain,
    pub provider_url: Url,
    pub x402_payload: Option<Challenge>,
    pub expiry: Time,
    pub nonce: Nonce,
    expected_result: Option<ExpectedResult>,
    pub risk_class: RiskClass,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
#[expect(dead_code, reason = "some members are only held to their form")]
pub(crate) struct Money {
    pub value: Amount,
    currency: Currency,
}

/// What the provider asked for in its HTTP 402 answer.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
#[expect(dead_code, reason = "some members are only held to their form")]
pub(crate) struct Challenge {
    version: VersionOne,
    challenge_url: Url,
    method: Method,
    pub amount: Amount,
    pub asset: ShortName,
    pub chain: ShortName,
    pub recipient: Address,
    expires_at: Time,
    resource_hash: Option<Hash>,
    provider_signature: Option<ProviderSignature>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
#[expect(dead_code, reason = "the members are only held to their form")]
struct ExpectedResult {
    kind: ResultKind,
    #[serde(default)]
    sha256: NotNull<Hash>,
    #[serde(default)]
    content_type: NotNull<ContentType>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Destination {
    pub endpoint: Option<Url>,
    pub recipient: Option<Address>,
    pub token_contract: Option<Address>,
}

impl Destination {
    /// serde's tagged enums buffer their content and lose its path, so the tag is matched here.
    fn read(json: &Json<'_>) -> Result<Self, ShapeError> {
        let only =
            |members: &[&str]| match json.members().iter().find(|(name, _)| !members.contains(&&**name)) {
                Some((name, value)) => {
                    Err(ShapeError::new(&crate::json::child_pointer("", name), "no such member", value))
                }
                None => Ok(()),
            };
        let mut destination = Self::default();
        match &*json.typed::<DestinationType>("/type")? {
            "x402_endpoint" => {
                only(&["type", "url", "method", "expected_recipient"])?;
                json.typed::<Method>("/method")?;
                destination.endpoint = Some(json.typed("/url")?);
                destination.recipient = json.typed("/expected_recipient")?;
            }
            "erc20_transfer" => {
                only(&["type", "token_address", "recipient"])?;
                destination.token_contract = Some(json.typed("/token_address")?);
                destination.recipient = Some(json.typed("/recipient")?);
            }
            _ => {
                only(&["type", "address"])?;
                destination.recipient = Some(json.typed("/address")?);
            }
        }
        Ok(destination)
    }
}

impl Request {
    pub fn read(json: &Json<'_>) -> Result<Self, ShapeError> {
        let request: Self = json.typed("")?;
        let to = Destination::read(json.at("/destination")).map_err(|error| error.under("/destination"))?;
        Ok(Self { to, ..request })
    }

    /// The amount for budgets; `None` when it is too large for a decimal, and so for any cap.
    pub fn usd(&self) -> Option<Decimal> {
        self.amount.value.parse().ok()
    }

    /// Who gets the money: the address, or else the endpoint's host.
    pub fn payee(&self) -> String {
        match (&self.to.recipient, &self.to.endpoint) {
            (Some(address), _) => address.to_ascii_lowercase(),
            (None, Some(url)) => host_of(url).unwrap_or(url).into(),
            (None, None) => String::new(),
        }
    }
}

impl Amount {
    /// The digits before and after the point.
    pub fn parts(&self) -> (&str, &str) {
        self.split_once('.').unwrap_or((self, ""))
    }

    /// Compares exactly, however many digits there are.
    pub fn exceeds(&self, other: &Self) -> bool {
        fn sortable(amount: &Amount) -> (usize, &str, &str) {
            let (whole, fraction) = amount.parts();
            (whole.len(), whole, fraction.trim_end_matches('0'))
        }
        sortable(self) > sortable(other)
    }
}

/// The host of a URL. The reference takes any string as a URL, so a strict parser would refuse genuine ones.
pub(crate) fn host_of(url: &str) -> Option<&str> {
    let (scheme, rest) = url.split_once("://")?;
    let authority = rest.split(['/', '\\', '?', '#']).next()?.rsplit('@').next()?;
    let host =
        authority.rsplit_once(':').filter(|(_, port)| !port.contains(']')).map_or(authority, |cut| cut.0);
    (is_word(scheme, |c| c.is_ascii_alphanumeric(), "+-.") && !host.trim().is_empty()).then_some(host)
}

/// Whether a URL spells its scheme and host in their one plain way: lower case, and with nothing to leave out.
pub(crate) fn has_plain_origin(url: &str) -> bool {
    let Some((scheme, rest)) = url.split_once("://") else { return true };
    let authority = rest.split('/').next().unwrap_or_default();
    let (host, port) = authority.rsplit_once(':').unwrap_or((authority, "1"));
    let is_needless =
        matches!((scheme, port), ("https", "443") | ("http", "80") | (_, "")) || port.starts_with('0');
    let is_odd = |c: char| c.is_uppercase() || "@%?#\\".contains(c);
    !is_needless && !host.ends_with('.') && !scheme.contains(is_odd) && !authority.contains(is_odd)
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
    fn amounts_compare_exactly() {
        let exceeds = |a: &str, b: &str| Amount(a.into()).exceeds(&Amount(b.into()));
        assert!(exceeds("10", "9.99") && exceeds("0.3", "0.25") && !exceeds("0.250", "0.25"));
        assert!(exceeds("100000000000000.000000000000000001", "100000000000000"));
    }
}
