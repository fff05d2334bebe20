//! Finds the key behind each of AP2's signatures. AP2 leaves that open, so the rule is ours.

use base64::{Engine as _, engine::general_purpose::STANDARD};
use der::{Decode, Encode, Reader, SliceReader, Tag, Tagged, asn1::AnyRef};

use crate::{
    check::Check,
    formats::{jws::Jws, progress::Progress, signatures::SIGNATURE},
    key::Key,
    trust::{Signer, SigningKey, Trust},
};

pub(super) struct Keys<'t> {
    trust: &'t Trust,
    signatures: Progress,
    /// Those that the user must trust.
    anchors: Vec<SigningKey>,
    others: Vec<SigningKey>,
}

impl<'t> Keys<'t> {
    pub fn new(trust: &'t Trust) -> Self {
        Self { trust, signatures: Progress::default(), anchors: vec![], others: vec![] }
    }

    fn can_check(&mut self, jws: &Jws<'_>) -> bool {
        match jws.algorithm() {
            Ok("ES256") => return true,
            Ok(_) => self
                .signatures
                .lack("A token is signed with another algorithm than ES256, which cannot be checked here."),
            Err(fault) => self.signatures.fail(fault),
        }
        false
    }

    fn require_under(&mut self, jws: &Jws<'_>, key: Key) -> Option<Key> {
        let holds = jws.holds_under(&key);
        if !holds {
            self.signatures.fail(jws.bad_signature("a mandate", &key.to_string()));
        }
        holds.then_some(key)
    }

    fn signing(role: &'static str, key: Key, jws: &Jws<'_>) -> SigningKey {
        SigningKey { role, key, path: format!("{}/signature", jws.path) }
    }

    /// A key that an earlier mandate names.
    pub fn check_delegated(&mut self, jws: &Jws<'_>, key: Key) -> Option<Key> {
        self.others.push(Self::signing("agent", key, jws));
        self.can_check(jws).then(|| self.require_under(jws, key))?
    }

    pub fn check_root(&mut self, jws: &Jws<'_>) -> Option<Key> {
        if jws.header.get("x5c").is_none() || !self.can_check(jws) {
            return self.check_issued(jws, "root");
        }
        let Some(key) = jws.header.text("/x5c/0").and_then(subject_key) else {
            self.signatures.fail(jws.header().wrong("/x5c", "a certificate of a P-256 key"));
            return None;
        };
        self.anchors.push(Self::signing("root", key, jws));
        self.require_under(jws, key)
    }

    /// A token that holds no key.
    pub fn check_issued(&mut self, jws: &Jws<'_>, role: &'static str) -> Option<Key> {
        if !self.can_check(jws) {
            return None;
        }
        let found = self.trust.candidates(jws.kid()).into_iter().find(|key| jws.holds_under(key));
        match found {
            Some(key) => self.anchors.push(Self::signing(role, key, jws)),
            None if self.trust.expected.iter().any(|expected| expected.answers_to(jws.kid())) => {
                self.signatures
                    .fail(jws.bad_signature(&format!("the {role} token"), &self.trust.expected_keys()));
            }
            None => {
                let kid =
                    jws.kid().map_or_default(|kid| format!(" Its id is \"{}\".", crate::text::clip(kid, 80)));
                self.signatures.lack(&format!(
                    "No key that you gave signed the {role} token. Ask its signer for their public key.{kid}"
                ));
            }
        }
        found
    }

    /// The mandate signs the checkout, so the merchant's own key is optional.
    pub fn check_merchant(&mut self, jws: &Jws<'_>) -> Option<Key> {
        let is_trusted = |key: &Key| self.trust.holder_of(&[*key]).is_some();
        let found =
            self.trust.candidates(jws.kid()).into_iter().filter(is_trusted).find(|key| jws.holds_under(key));
        let named = self.trust.expected.iter().find(|it| it.kid.is_some() && it.kid.as_deref() == jws.kid());
        if let Some(named) = named.filter(|_| self.can_check(jws)) {
            let mut with_its_id = self.trust.expected.iter().filter(|it| it.kid == named.kid);
            if !with_its_id.any(|expected| jws.holds_under(&expected.key)) {
                self.signatures.fail(jws.bad_signature("the merchant's checkout", &named.key.to_string()));
            }
        }
        self.others.extend(found.map(|key| Self::signing("merchant", key, jws)));
        found
    }

    /// The signature check, the signer check, and each key with its part.
    pub fn finish(self) -> (Check, Check, Vec<Signer>) {
        let signer = self.trust.check_signers(&self.anchors);
        let signer = self.trust.check_revoked(&self.others).filter(|_| !signer.is_failed()).unwrap_or(signer);
        let mut signers: Vec<Signer> = vec![];
        for signing in self.anchors.iter().chain(&self.others) {
            let named = self.trust.signer(signing.role, signing.key);
            if !signers.contains(&named) {
                signers.push(named);
            }
        }
        (
            self.signatures.finish(SIGNATURE, "Every signature is valid, and nothing signed has changed."),
            signer,
            signers,
        )
    }
}

/// The key in an X.509 certificate. Nothing else in it is used.
fn subject_key(certificate: &str) -> Option<Key> {
    /// The serial number, the algorithm, the issuer, the validity and the subject.
    const FIELDS_BEFORE_KEY: usize = 5;
    let bytes = STANDARD.decode(certificate).ok()?;
    let signed_part =
        AnyRef::decode(&mut SliceReader::new(AnyRef::from_der(&bytes).ok()?.value()).ok()?).ok()?;
    let mut reader = SliceReader::new(signed_part.value()).ok()?;
    let fields = std::iter::from_fn(|| reader.decode::<AnyRef<'_>>().ok());
    let key_info = fields.skip_while(|field| field.tag() != Tag::Integer).nth(FIELDS_BEFORE_KEY)?;
    let mut encoded = [0; 128];
    Key::from_spki(key_info.encode_to_slice(&mut encoded).ok()?).filter(|key| matches!(key, Key::P256(_)))
}
