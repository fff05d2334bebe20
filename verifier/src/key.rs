//! Public keys, in every spelling that the projects hand them out in.

use std::{fmt, str::FromStr};

use base64::{
    Engine as _,
    alphabet::STANDARD,
    engine::general_purpose::{GeneralPurpose, NO_PAD, STANDARD_NO_PAD},
};

use serde::{Deserialize, Serialize};

use crate::{crypto::from_hex, json::Json, source::sequence::first_value, time::Time};

/// What stands before the key in a `PUBLIC KEY` (RFC 8410 and 5480).
const ED25519_SPKI: &[u8] = b"\x30\x2a\x30\x05\x06\x03\x2b\x65\x70\x03\x21\x00";
const P256_SPKI: &[u8] =
    b"\x30\x59\x30\x13\x06\x07\x2a\x86\x48\xce\x3d\x02\x01\x06\x08\x2a\x86\x48\xce\x3d\x03\x01\x07\x03\x42\x00";
const SECP256K1_SPKI: &[u8] =
    b"\x30\x56\x30\x10\x06\x07\x2a\x86\x48\xce\x3d\x02\x01\x06\x05\x2b\x81\x04\x00\x0a\x03\x42\x00";
/// And in a `did:key`.
const ED25519_CODEC: [u8; 2] = [0xed, 0x01];
const P256_CODEC: [u8; 2] = [0x80, 0x24];
const SECP256K1_CODEC: [u8; 2] = [0xe7, 0x01];

/// Who can sign. It prints as lower-case hex, and a point on a curve as a `did:key`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Key {
    /// An Ed25519 public key.
    Ed25519([u8; 32]),
    /// An Ethereum address.
    Address([u8; 20]),
    /// A P-256 public key, as a compressed point.
    P256([u8; 33]),
    /// A secp256k1 public key, as a compressed point.
    Secp256k1([u8; 33]),
}

/// A key that the user expects. One from a JWKS counts only for proofs that name its `kid`, if they name any.
#[derive(Clone, Debug, PartialEq)]
pub struct ExpectedKey {
    /// The key.
    pub key: Key,
    pub(crate) kid: Option<String>,
    valid_from: Option<Time>,
    valid_until: Option<Time>,
    /// Its signer's first key. That is itself, unless it comes from a `signers.json`.
    pub(crate) first_of_signer: Key,
    /// The revoked keys of its signer, where it comes from a `signers.json`.
    pub(crate) replaces: Vec<Key>,
    /// Those that the list revokes for a signer which has no key left.
    pub(crate) also_revoked: Vec<Key>,
}

/// Text that is no public key.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum KeyError {
    #[error("There is no key here.")]
    Empty,
    #[error("This is a private key. Keep it secret, and give the public key instead.")]
    Private,
    #[error("This has {0} hex digits. A public key has 64, and an Ethereum address 40.")]
    HexLength(usize),
    #[error(
        "This holds no Ed25519, P-256 or secp256k1 public key. Other kinds, such as RSA, cannot be used here."
    )]
    OtherKind,
    #[error(
        "This is not a public key. Give hex, base64, PEM, a JWK or JWKS, multibase, a did:key, a DID document or an Ethereum address."
    )]
    Unknown,
    #[error(
        "A key stands among other words beside a PEM block. Remove the words, or the key if it is not meant."
    )]
    AmongWords,
    #[error("A root is 0x and 64 hex digits.")]
    NotARoot,
}

impl ExpectedKey {
    /// Reads one key or several: a JWKS, a DID document, a `signers.json`, PEM blocks, or keys apart by white space or commas.
    /// Such files may be joined. Lines that start with `#` are comments.
    pub fn parse_all(text: &str) -> Result<Vec<Self>, KeyError> {
        if text.contains("PRIVATE KEY") {
            return Err(KeyError::Private);
        }
        let text = text.replace('\u{feff}', "");
        let lines: Vec<&str> = text.lines().filter(|line| !line.trim_start().starts_with('#')).collect();
        let text = lines.join("\n");
        let mut rest = text.as_str();
        let mut keys = vec![];
        let mut also_revoked = vec![];
        while let Some(start) = rest.find('{') {
            keys.extend(Self::parse_plain(&rest[..start])?);
            let document = first_value(&rest[start..]).map_err(|_| KeyError::Unknown)?;
            let json = Json::parse(document).map_err(|_| KeyError::Unknown)?;
            keys.extend(KeyDocument::keys(&json, &mut also_revoked)?);
            rest = &rest[start + document.len()..];
        }
        keys.extend(Self::parse_plain(rest)?);
        keys.first_mut().ok_or(KeyError::Empty)?.also_revoked = also_revoked;
        Ok(keys)
    }

    fn parse_plain(text: &str) -> Result<Vec<Self>, KeyError> {
        let mut pieces = text.split("-----BEGIN");
        let before = pieces.next().unwrap_or_default();
        let blocks: Vec<&str> = pieces.collect();
        let after =
            blocks.iter().filter_map(|block| Some(block.split_once("-----END")?.1.split_once("-----")?.1));
        let outside = [before].into_iter().chain(after);
        let words = outside.flat_map(|text| text.split(|c: char| c.is_whitespace() || c == ',' || c == ';'));
        let bare = words.filter(|word| !word.is_empty()).map(|word| word.parse::<Key>().map(Self::from));
        // Tools write a description beside a block. One that names a key could as well be warning of it.
        let is_description = !blocks.is_empty() && bare.clone().any(|key| key.is_err());
        if is_description && bare.clone().any(|key| key.is_ok()) {
            return Err(KeyError::AmongWords);
        }
        blocks.iter().copied().map(from_pem_block).chain(bare.filter(|_| !is_description)).collect()
    }

    /// The keys that its signer has revoked, where it comes from a `signers.json`.
    pub fn revoked_keys(&self) -> &[Key] {
        &self.replaces
    }

    /// The keys that its list revokes for signers which have no key left.
    pub fn also_revoked(&self) -> &[Key] {
        &self.also_revoked
    }

    /// A window's start counts, and its end does not.
    pub(crate) fn is_valid_at(&self, time: Option<Time>) -> bool {
        self.valid_from.is_none_or(|from| time >= Some(from))
            && self.valid_until.is_none_or(|until| time.is_some_and(|time| time < until))
    }

    pub(crate) fn window(&self) -> String {
        let bound = |word, time: Option<Time>| time.map_or_default(|time| format!(" {word} {time}"));
        format!("a time{}{}", bound("from", self.valid_from), bound("before", self.valid_until))
    }

    pub(crate) fn answers_to(&self, kid: Option<&str>) -> bool {
        self.kid.is_none() || kid.is_none() || self.kid.as_deref() == kid
    }
}

impl Key {
    /// A secp256k1 key and its Ethereum address stand for one secret, so they compare as the address.
    pub(crate) fn as_wallet(self) -> Self {
        #[cfg(feature = "ethereum")]
        if let Self::Secp256k1(point) = self
            && let Some(address) = crate::crypto::ethereum::address_of_point(&point)
        {
            return Self::Address(address.0);
        }
        self
    }
}

impl From<Key> for ExpectedKey {
    fn from(key: Key) -> Self {
        Self {
            key,
            first_of_signer: key,
            kid: None,
            valid_from: None,
            valid_until: None,
            replaces: vec![],
            also_revoked: vec![],
        }
    }
}

/// A JSON Web Key.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Jwk<'a> {
    kty: Option<&'a str>,
    crv: Option<&'a str>,
    x: Option<&'a str>,
    y: Option<&'a str>,
    d: Option<&'a str>,
    kid: Option<&'a str>,
    valid_from: Option<Time>,
    valid_until: Option<Time>,
}

impl Jwk<'_> {
    /// Of a key on a curve: its uncompressed point.
    pub fn point(&self) -> Option<Vec<u8>> {
        let coordinate = |text: Option<&str>| any_base64(text?).filter(|bytes| bytes.len() == 32);
        Some([vec![4], coordinate(self.x)?, coordinate(self.y)?].concat())
    }

    pub fn key(&self) -> Option<ExpectedKey> {
        let key = match (self.kty?, self.crv?) {
            ("OKP", "Ed25519") => Key::Ed25519(any_base64(self.x?)?.try_into().ok()?),
            ("EC", "P-256") => Key::P256(compressed(&self.point()?)?),
            ("EC", "secp256k1") => Key::Secp256k1(compressed(&self.point()?)?),
            _ => return None,
        };
        Some(ExpectedKey {
            kid: self.kid.map(Into::into),
            valid_from: self.valid_from,
            valid_until: self.valid_until,
            ..key.into()
        })
    }
}

/// A JWKS, a DID document or a `signers.json`.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct KeyDocument<'a> {
    #[serde(borrow)]
    keys: Vec<Jwk<'a>>,
    verification_method: Vec<VerificationMethod<'a>>,
    signers: Option<Vec<ListedSigner<'a>>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct VerificationMethod<'a> {
    #[serde(borrow)]
    public_key_jwk: Option<Jwk<'a>>,
    public_key_multibase: Option<&'a str>,
}

#[derive(Deserialize)]
struct ListedSigner<'a> {
    #[serde(borrow)]
    keys: Vec<&'a str>,
    #[serde(default)]
    revoked: Vec<Key>,
}

impl KeyDocument<'_> {
    /// It adds to `also_revoked` the revoked keys of signers that have none left.
    fn keys(json: &Json<'_>, also_revoked: &mut Vec<Key>) -> Result<Vec<ExpectedKey>, KeyError> {
        let (lone, document): (Jwk<'_>, KeyDocument<'_>) =
            json.typed("").ok().zip(json.typed("").ok()).ok_or(KeyError::Unknown)?;
        if let Some(signers) = document.signers {
            let keyless = signers.iter().filter(|signer| signer.keys.is_empty());
            also_revoked.extend(keyless.flat_map(|signer| &signer.revoked));
            let keys = signers.iter().flat_map(|signer| signer.keys.iter().map(move |key| (key, signer)));
            return keys
                .map(|(key, signer)| {
                    Ok(ExpectedKey {
                        first_of_signer: signer.keys.first().unwrap_or(key).parse()?,
                        replaces: signer.revoked.clone(),
                        ..key.parse::<Key>()?.into()
                    })
                })
                .collect();
        }
        let methods = &document.verification_method;
        // A lone key is given for this one check, so its id need not be the proof's.
        let lone = Jwk { kid: None, ..lone };
        let of_methods = methods.iter().filter_map(|method| method.public_key_jwk.as_ref());
        let jwks: Vec<&Jwk<'_>> = [&lone]
            .into_iter()
            .chain(&document.keys)
            .chain(of_methods)
            .filter(|jwk| jwk.kty.is_some())
            .collect();
        if jwks.iter().any(|jwk| jwk.d.is_some()) {
            return Err(KeyError::Private);
        }
        let multibase = methods.iter().filter_map(|method| method.public_key_multibase?.parse::<Key>().ok());
        let keys: Vec<ExpectedKey> =
            jwks.iter().filter_map(|jwk| jwk.key()).chain(multibase.map(Into::into)).collect();
        match keys.is_empty() {
            true if jwks.is_empty() && methods.is_empty() => Err(KeyError::Unknown),
            true => Err(KeyError::OtherKind),
            false => Ok(keys),
        }
    }
}

/// Line breaks may be missing: a one-line text field drops them from what is pasted.
fn from_pem_block(block: &str) -> Result<ExpectedKey, KeyError> {
    let body: String = block.split("-----").nth(1).unwrap_or_default().split_whitespace().collect();
    let der = any_base64(&body).ok_or(KeyError::Unknown)?;
    Key::from_spki(&der).map(ExpectedKey::from).ok_or(KeyError::OtherKind)
}

pub(crate) fn any_base64(text: &str) -> Option<Vec<u8>> {
    STANDARD_NO_PAD.decode(in_standard_letters(text)).ok()
}

/// Like a browser's `atob`, it ignores the unused bits of the last letter.
pub(crate) fn text_in_base64(base64: &str) -> Option<String> {
    const FORGIVING: GeneralPurpose =
        GeneralPurpose::new(&STANDARD, NO_PAD.with_decode_allow_trailing_bits(true));
    String::from_utf8(FORGIVING.decode(in_standard_letters(base64)).ok()?).ok()
}

fn in_standard_letters(base64: &str) -> String {
    base64.trim_end_matches('=').replace('-', "+").replace('_', "/")
}

fn compressed(point: &[u8]) -> Option<[u8; 33]> {
    let [4, coordinates @ ..] = <&[u8; 65]>::try_from(point).ok()? else { return None };
    [&[2 + coordinates[63] % 2], &coordinates[..32]].concat().try_into().ok()
}

impl Key {
    pub(crate) fn from_spki(der: &[u8]) -> Option<Self> {
        let point = |prefix| compressed(der.strip_prefix(prefix)?);
        let ed25519 = der.strip_prefix(ED25519_SPKI).and_then(|key| key.try_into().ok()).map(Self::Ed25519);
        ed25519
            .or_else(|| point(P256_SPKI).map(Self::P256))
            .or_else(|| point(SECP256K1_SPKI).map(Self::Secp256k1))
    }

    fn from_multibase(encoded: &str) -> Option<Self> {
        // A fixed buffer, because base58 takes quadratic time on long input.
        let mut bytes = [0; 35];
        let length = bs58::decode(encoded).onto(&mut bytes).ok()?;
        match bytes[..length].split_first_chunk()? {
            (&ED25519_CODEC, key) => key.try_into().ok().map(Self::Ed25519),
            (&P256_CODEC, point) => point.try_into().ok().map(Self::P256),
            (&SECP256K1_CODEC, point) => point.try_into().ok().map(Self::Secp256k1),
            _ => None,
        }
    }

    fn from_did_jwk(encoded: &str) -> Result<Self, KeyError> {
        let text =
            any_base64(encoded).and_then(|bytes| String::from_utf8(bytes).ok()).ok_or(KeyError::Unknown)?;
        let json = Json::parse(&text)
            .ok()
            .filter(|json| json.repeated_member().is_none())
            .ok_or(KeyError::Unknown)?;
        match json.typed::<Jwk<'_>>("").map_err(|_| KeyError::Unknown)? {
            Jwk { d: Some(_), .. } => Err(KeyError::Private),
            jwk => jwk.key().map(|listed| listed.key).ok_or(KeyError::OtherKind),
        }
    }
}

fn without_prefix<'a>(text: &'a str, prefix: &str) -> &'a str {
    text.split_at_checked(prefix.len())
        .filter(|(head, _)| head.eq_ignore_ascii_case(prefix))
        .map_or(text, |cut| cut.1)
}

impl FromStr for Key {
    type Err = KeyError;

    /// Reads one key that is written as one word.
    fn from_str(word: &str) -> Result<Self, KeyError> {
        let word = word.trim().trim_matches(['"', '\'', '`', '“', '”', '\u{200b}']);
        let without_fragment = word.split('#').next().unwrap_or_default();
        // Multibase is longer than a bare key in base64, and shorter than one in SPKI.
        let multibase = word.strip_prefix('z').filter(|encoded| (46..=50).contains(&encoded.len()));
        if let Some(encoded) = without_fragment.strip_prefix("did:key:z").or(multibase) {
            return Self::from_multibase(encoded).ok_or(KeyError::OtherKind);
        } else if let Some(encoded) = without_fragment.strip_prefix("did:jwk:") {
            return Self::from_did_jwk(encoded);
        }
        let word = without_prefix(word, "ed25519:");
        let digits = without_prefix(word, "0x");
        if !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            let key = from_hex(digits).map(Self::Ed25519).or_else(|| from_hex(digits).map(Self::Address));
            return key.ok_or(KeyError::HexLength(digits.len()));
        }
        let bytes = any_base64(word).ok_or(KeyError::Unknown)?;
        bytes[..]
            .try_into()
            .ok()
            .map(Self::Ed25519)
            .or_else(|| Self::from_spki(&bytes))
            .ok_or(KeyError::Unknown)
    }
}

impl fmt::Display for Key {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let did = |codec: &[u8], point: &[u8]| {
            format!("did:key:z{}", bs58::encode([codec, point].concat()).into_string())
        };
        formatter.write_str(&match self {
            Self::P256(point) => did(&P256_CODEC, point),
            Self::Secp256k1(point) => did(&SECP256K1_CODEC, point),
            Self::Ed25519(bytes) => const_hex::encode(bytes),
            Self::Address(bytes) => const_hex::encode_prefixed(bytes),
        })
    }
}

impl<'de> Deserialize<'de> for Key {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        <&str>::deserialize(deserializer)?.parse().map_err(|_| serde::de::Error::custom("a public key"))
    }
}

impl Serialize for Key {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.to_string())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The first test key of RFC 8032, whose JWK is in RFC 8037.
    const HEX: &str = "d75a980182b10ab7d54bfed3c964073a0ee172f3daa62325af021a68f707511a";
    const JWK: &str = r#"{"kty":"OKP","crv":"Ed25519","x":"11qYAYKxCrfVS_7TyWQHOg7hcvPapiMlrwIaaPcHURo"}"#;
    const SPKI: &str = "MCowBQYDK2VwAyEA11qYAYKxCrfVS/7TyWQHOg7hcvPapiMlrwIaaPcHURo=";

    fn read(text: &str) -> Result<Vec<String>, KeyError> {
        Ok(ExpectedKey::parse_all(text)?.iter().map(|expected| expected.key.to_string()).collect())
    }

    #[test]
    fn every_spelling_gives_the_same_key() {
        for text in [
            format!("\u{feff} {HEX}\r\n"),
            format!("0X{}", HEX.to_uppercase()),
            format!("# the issuer\n\"ed25519:{HEX}\""),
            "ed25519:11qYAYKxCrfVS/7TyWQHOg7hcvPapiMlrwIaaPcHURo=".into(),
            "11qYAYKxCrfVS_7TyWQHOg7hcvPapiMlrwIaaPcHURo".into(),
            "did:key:z6MktwupdmLXVVqTzCw4i46r4uGyosGXRnR3XjN4Zq7oMMsw#key-1".into(),
            format!("-----BEGIN PUBLIC KEY-----\r\n{SPKI}\r\n-----END PUBLIC KEY-----\r\n"),
            format!("-----BEGIN PUBLIC KEY-----{SPKI}-----END PUBLIC KEY-----"),
            "z6MktwupdmLXVVqTzCw4i46r4uGyosGXRnR3XjN4Zq7oMMsw".into(),
            format!(r#"{{"id":"did:web:a","verificationMethod":[{{"publicKeyJwk":{JWK}}}]}}"#),
            format!(r#"{{"format":"capsule.signers.v1","signers":[{{"name":"A","keys":["{HEX}"]}}]}}"#),
            JWK.into(),
            format!(r#"{{"keys":[{{"kty":"RSA"}},{JWK}]}}"#),
        ] {
            assert_eq!(read(&text), Ok(vec![HEX.into()]), "{text}");
        }
        assert_eq!(
            read(&format!("{HEX}, 0x{}", "aB".repeat(20))),
            Ok(vec![HEX.into(), format!("0x{}", "ab".repeat(20))])
        );
    }

    #[test]
    fn each_accident_is_named() {
        assert_eq!(read(" \n"), Err(KeyError::Empty));
        assert_eq!(read(&HEX[1..]), Err(KeyError::HexLength(63)));
        assert_eq!(
            read("-----BEGIN PRIVATE KEY-----\nAAAA\n-----END PRIVATE KEY-----"),
            Err(KeyError::Private)
        );
        assert_eq!(read(&JWK.replace("\"x\"", "\"d\":\"a\",\"x\"")), Err(KeyError::Private));
        assert_eq!(read(&JWK.replace("Ed25519", "X25519")), Err(KeyError::OtherKind));
        let block = format!("-----BEGIN PUBLIC KEY-----\n{SPKI}\n-----END PUBLIC KEY-----");
        for text in [format!("Revoked:\n{HEX}\n{block}"), format!("{block}\n----------\n{HEX} old laptop")] {
            assert_eq!(read(&text), Err(KeyError::AmongWords));
        }
        assert_eq!(read("issuer.eth"), Err(KeyError::Unknown));
    }
}
