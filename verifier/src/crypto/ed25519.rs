//! Ed25519 verification: strict for one signature, batched for the middle of a hash chain.

use std::{collections::BTreeSet, sync::Mutex};

use ed25519_dalek::{Signature, VerifyingKey};
use ed25519_zebra::{VerificationKeyBytes, batch};
use rand_chacha::{ChaCha20Rng, rand_core::SeedableRng};
use sha2::Digest as _;

use super::Sha256;

/// A public key that is a point of the curve, and not one of small order.
#[derive(Clone)]
pub(crate) struct StrongKey(VerifyingKey);

impl StrongKey {
    pub fn new(bytes: &[u8; 32]) -> Option<Self> {
        VerifyingKey::from_bytes(bytes).ok().filter(|key| !key.is_weak()).map(Self)
    }

    pub fn bytes(&self) -> &[u8; 32] {
        self.0.as_bytes()
    }

    pub fn signed(&self, message: &[u8], signature: &[u8; 64]) -> bool {
        self.0.verify_strict(message, &Signature::from_bytes(signature)).is_ok()
    }
}

/// Whether `key` made `signature`, by the strict rules.
pub(crate) fn signed(key: &[u8; 32], message: &[u8], signature: &[u8; 64]) -> bool {
    StrongKey::new(key).is_some_and(|key| key.signed(message, signature))
}

/// Signatures that held earlier in this run, so that a set of capsules pays for each event once.
#[derive(Default)]
pub(crate) struct SeenSignatures(Mutex<BTreeSet<Sha256>>);

/// The caller's label, the name under which it is remembered, and the signature.
type Queued = (usize, Sha256, batch::Item);

/// Signatures under one key, verified together.
///
/// ed25519-zebra folds the common key into one term, which halves dalek's work. Its equation is the
/// cofactored one, so a signature's fate does not depend on which others share its batch.
pub(crate) struct Batch<'a> {
    key: &'a StrongKey,
    seen: Option<&'a SeenSignatures>,
    queued: Vec<Queued>,
}

impl<'a> Batch<'a> {
    pub fn new(key: &'a StrongKey, seen: Option<&'a SeenSignatures>) -> Self {
        Self { key, seen, queued: Vec::new() }
    }

    /// Queues a signature. `false` says that it is refused outright.
    #[must_use]
    pub fn push(
        &mut self,
        label: usize,
        message: &[u8],
        message_hash: &Sha256,
        signature: &[u8; 64],
    ) -> bool {
        let id = sha2::Sha256::new().chain_update(self.key.bytes()).chain_update(message_hash.0);
        let id = Sha256(id.chain_update(signature).finalize().into());
        if self.seen.is_some_and(|seen| seen.0.lock().is_ok_and(|seen| seen.contains(&id))) {
            return true;
        }
        let key = VerificationKeyBytes::from(*self.key.bytes());
        self.queued.push((label, id, (key, Signature::from_bytes(signature), message).into()));
        !has_small_order_commitment(signature)
    }

    /// The label of the first signature that does not hold.
    pub fn first_bad(self) -> Option<usize> {
        if !all_hold(&self.queued) {
            let bad = self.queued.iter().find(|(_, _, item)| item.clone().verify_single().is_err());
            return bad.or(self.queued.first()).map(|(label, ..)| *label);
        }
        if let Some(Ok(mut seen)) = self.seen.map(|seen| seen.0.lock()) {
            seen.extend(self.queued.iter().map(|(_, id, _)| *id));
        }
        None
    }
}

fn all_hold(queued: &[Queued]) -> bool {
    // Most of our own capsules queue one signature, and a batch of one is slower than none.
    if queued.len() < 2 {
        return queued.iter().all(|(_, _, item)| item.clone().verify_single().is_ok());
    }
    let mut verifier = batch::Verifier::new();
    let mut seed = sha2::Sha256::new();
    for (_, id, item) in queued {
        seed.update(id.0);
        verifier.queue(item.clone());
    }
    // The weights come from a hash of everything that they weigh, so no random source is needed.
    verifier.verify(ChaCha20Rng::from_seed(seed.finalize().into())).is_ok()
}

/// Batching does not refuse a small-order `R`, and decoding each `R` again would cost a third more.
fn has_small_order_commitment(signature: &[u8; 64]) -> bool {
    const fn y(hex: &str) -> [u8; 32] {
        match const_hex::const_decode_to_array(hex.as_bytes()) {
            Ok(bytes) => bytes,
            Err(_) => [0; 32],
        }
    }
    /// The y coordinates of the eight points, and the unreduced spellings of 0 and 1.
    const SMALL_ORDER: [[u8; 32]; 7] = [
        y("0000000000000000000000000000000000000000000000000000000000000000"),
        y("0100000000000000000000000000000000000000000000000000000000000000"),
        y("26e8958fc2b227b045c3f489f2ef98f0d5dfac05d3c63339b13802886d53fc05"),
        y("c7176a703d4dd84fba3c0b760d10670f2a2053fa2c39ccc64ec7fd7792ac037a"),
        y("ecffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff7f"),
        y("edffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff7f"),
        y("eeffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff7f"),
    ];
    let mut commitment = *Signature::from_bytes(signature).r_bytes();
    commitment[31] &= 0x7f;
    SMALL_ORDER.contains(&commitment)
}

#[cfg(test)]
mod tests {
    use curve25519_dalek::{
        EdwardsPoint, Scalar,
        constants::{ED25519_BASEPOINT_POINT, EIGHT_TORSION},
    };
    use ed25519_dalek::{Signer, SigningKey};

    use super::*;

    const MESSAGE: &[u8] = b"an event";

    fn signing_key() -> SigningKey {
        SigningKey::from_bytes(&[1; 32])
    }

    /// What only the key's holder can make: a signature with a chosen nonce and torsion part.
    fn crafted(nonce: Scalar, torsion: EdwardsPoint) -> [u8; 64] {
        let commitment = (ED25519_BASEPOINT_POINT * nonce + torsion).compress().0;
        let hashed = [&commitment, signing_key().verifying_key().as_bytes(), MESSAGE].concat();
        let challenge = Scalar::from_bytes_mod_order_wide(&sha2::Sha512::digest(hashed).into());
        [commitment, (nonce + challenge * signing_key().to_scalar()).to_bytes()].concat().try_into().unwrap()
    }

    fn strict_and_batched(signature: &[u8; 64]) -> (bool, bool) {
        let key = StrongKey::new(signing_key().verifying_key().as_bytes()).unwrap();
        let holds_in_batch_of = |size| {
            let mut batch = Batch::new(&key, None);
            (0..size).all(|label| batch.push(label, MESSAGE, &Sha256::of(MESSAGE), signature))
                && batch.first_bad().is_none()
        };
        assert_eq!(holds_in_batch_of(1), holds_in_batch_of(2));
        (key.signed(MESSAGE, signature), holds_in_batch_of(2))
    }

    #[test]
    fn exactly_these_edge_cases_pass() {
        let honest = signing_key().sign(MESSAGE).to_bytes();
        assert_eq!(strict_and_batched(&honest), (true, true));
        for torsion in EIGHT_TORSION {
            assert_eq!(strict_and_batched(&crafted(Scalar::ZERO, torsion)), (false, false));
            assert!(StrongKey::new(&torsion.compress().0).is_none());
        }
        let mut unreduced = honest;
        let mut carry = 1;
        for (byte, order) in unreduced[32..].iter_mut().zip((-Scalar::ONE).to_bytes()) {
            carry += u16::from(*byte) + u16::from(order);
            (*byte, carry) = (carry as u8, carry >> 8);
        }
        assert_eq!(strict_and_batched(&unreduced), (false, false));
        // The one difference. A batched event is also authenticated by the chain's last, strict signature.
        assert_eq!(strict_and_batched(&crafted(Scalar::ONE, EIGHT_TORSION[1])), (false, true));
    }

    #[test]
    fn the_first_of_several_bad_signatures_is_named() {
        let key = StrongKey::new(signing_key().verifying_key().as_bytes()).unwrap();
        let good = signing_key().sign(MESSAGE).to_bytes();
        let bad = signing_key().sign(b"other").to_bytes();
        let first_bad = |bad_labels: &[usize]| {
            let mut batch = Batch::new(&key, None);
            for label in 0..=8 {
                let signature = if bad_labels.contains(&label) { bad } else { good };
                assert!(batch.push(label, MESSAGE, &Sha256::of(MESSAGE), &signature));
            }
            batch.first_bad()
        };
        assert_eq!(first_bad(&[]), None);
        assert_eq!(first_bad(&[8]), Some(8));
        assert_eq!(first_bad(&[3, 4]), Some(3));
    }

    #[test]
    fn a_signature_that_held_is_not_verified_again_and_a_bad_one_is() {
        let key = StrongKey::new(signing_key().verifying_key().as_bytes()).unwrap();
        let seen = SeenSignatures::default();
        let run = |signature: [u8; 64]| {
            let mut batch = Batch::new(&key, Some(&seen));
            assert!(batch.push(7, MESSAGE, &Sha256::of(MESSAGE), &signature));
            (batch.queued.len(), batch.first_bad())
        };
        let good = signing_key().sign(MESSAGE).to_bytes();
        let bad = signing_key().sign(b"other").to_bytes();
        assert_eq!(
            [run(good), run(good), run(bad), run(bad)],
            [(1, None), (0, None), (1, Some(7)), (1, Some(7))]
        );
    }
}
