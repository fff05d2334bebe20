//! On a new machine, a backup is all that knows of the issuer's earlier keys and their revocation.

use anyhow::Result;
use capsule_verifier::Key;

use crate::{
    home::{self, Home},
    ledger::Ledger,
    own_keys::OWN_KEY_NAME,
    terminal,
};

/// Signs into the ledger each revocation of an own key that only the home's lists hold.
pub fn record_revocations(home: &Home) -> Result<()> {
    let mut unrecorded: Vec<Key> = home.own_signer(OWN_KEY_NAME)?.revoked().map(|(_, key)| key).collect();
    if !unrecorded.is_empty() {
        let events = Ledger::open_to_read(home)?.read()?.own_events()?;
        let recorded: Vec<_> = events.iter().filter_map(|(_, event)| event.replaced_key()).collect();
        unrecorded.retain(|key| !recorded.contains(&(*key, true)));
    }
    if unrecorded.is_empty() {
        return Ok(());
    }
    let mut ledger = Ledger::open(home)?;
    let books = ledger.write()?;
    let issuer = home.issuer()?;
    let mut writer = issuer.writer(home::moment()?, books.head()?)?;
    unrecorded.into_iter().for_each(|key| writer.take_over_from(key, true));
    books.add_own_events(writer, issuer.key())?;
    books.commit()
}

pub fn recall_rotations(home: &Home) -> Result<()> {
    home.recall_rotations(&Ledger::open_to_read(home)?.read()?.own_events()?)?;
    adopt_revocations(home)
}

/// A key that signed this ledger and that the user revokes is the issuer's, even if the home has lost it.
pub fn adopt_revocations(home: &Home) -> Result<()> {
    if home.listed_signers()?.revoked().next().is_none() {
        return Ok(());
    }
    for key in home.adopt_revocations(&Ledger::signers_in(home)?)? {
        terminal::complain(
            "revoked",
            &format!("your retired key {key}, since its secret lay in the same folder"),
        );
    }
    Ok(())
}

/// A rotation deletes the old secret once the ledger of that day has no open payment under it.
pub fn warn_of_lost_keys(home: &Home) -> Result<()> {
    let signers = Ledger::open_to_read(home)?.read()?.signers_of_open_payments()?;
    let own = home.own_signer(OWN_KEY_NAME)?;
    let is_revoked = |key: &str| key.parse().is_ok_and(|key| own.is_revoked(key));
    for key in signers.iter().filter(|key| home.issuer_with(key).is_err() && !is_revoked(key)) {
        let advice = format!(
            "some payments in this backup are open under the earlier key {key}. To finish them, copy that key's backup into CAPSULE_HOME as retired-{key}.pem"
        );
        terminal::complain("warning", &advice);
    }
    Ok(())
}
