//! One exchange: its parts, whether they agree, and whose signatures it rests on.

use super::{
    item::{Item, Place, Signer},
    messages::{Message, Sort},
    payment::Payment,
    terms::{self, Terms},
    wire::{OFFERS, RECEIPT},
};
use crate::{
    check::{Fault, Requirement},
    formats::{
        placed::Placed,
        progress::{Progress, Stop},
    },
    json::Json,
    key::Key,
    source::Unreadable,
    trust::{Holder, SigningKey, Trust},
};

/// Each may cost the recovery of a signature.
pub(super) const MOST_ENTRIES: usize = 64;

const NOT_IN_CHALLENGE: Requirement = Requirement(
    "x402.not_in_challenge",
    "The seller's challenge does not hold these terms for this address.",
);
const NOT_OFFERED: Requirement =
    Requirement("x402.not_offered", "The payment is on other terms than any that the seller signed.");
const OTHER_RESOURCE: Requirement = Requirement(
    "x402.other_resource",
    "The receipt is for another address or network than the offer, so nothing shows that it answers this one.",
);
const OTHER_PAYMENT: Requirement =
    Requirement("x402.other_payment", "The receipt is for another payer or network than the payment.");
const OTHER_SETTLEMENT: Requirement =
    Requirement("x402.other_settlement", "The settlement contradicts the receipt that it carries.");
const BY_PAYER: Requirement = Requirement(
    "x402.signed_by_payer",
    "The payer signed this offer or receipt, so it is not the seller's word.",
);

pub(super) struct Exchange<'a> {
    challenge: Option<Placed<'a>>,
    entries: Option<Vec<Placed<'a>>>,
    pub payment: Option<Payment<'a>>,
    settlement: Option<Placed<'a>>,
    pub offers: Vec<Item>,
    are_offers_of_challenge: bool,
    pub receipt: Option<Item>,
    /// The pointers of the values that the checks tie to signed ones.
    pub tied: Vec<String>,
}

fn only<'m>(messages: &'m [Message<'m>], sorts: &[Sort]) -> Result<Option<&'m Message<'m>>, Unreadable> {
    let mut found = messages.iter().filter(|message| sorts.contains(&message.sort));
    let first = found.next();
    if found.any(|other| first.is_some_and(|first| *first.json != *other.json)) {
        Err(Unreadable::SeveralExchanges)
    } else {
        Ok(first)
    }
}

impl<'a> Exchange<'a> {
    pub fn read(messages: &'a [Message<'a>], trust: &Trust, signatures: &mut Progress) -> Result<Self, Stop> {
        for message in messages {
            message.placed().require_unique_members()?;
            if matches!(message.sort, Sort::Challenge | Sort::Payment) {
                require_known_version(&message.placed())?;
            }
        }
        let asked = only(messages, &[Sort::Challenge, Sort::Requirements])?;
        let challenge = asked.filter(|it| it.sort == Sort::Challenge).map(Message::placed);
        let mut entries =
            challenge.as_ref().map(|it| it.child("/accepts").items()).or(asked.map(|it| vec![it.placed()]));
        Stop::unless_at_most(entries.as_ref().map_or(0, Vec::len), MOST_ENTRIES, "ways to pay")?;
        let paying = only(messages, &[Sort::Payment])?.map(Message::placed);
        let settlement = only(messages, &[Sort::Settlement])?.map(Message::placed);

        let is_carried =
            |item: &Placed<'_>| settlement.as_ref().is_some_and(|it| it.json.at(RECEIPT) == item.json);
        let items = messages.iter().filter(|it| it.sort == Sort::Item).map(Message::placed);
        let alone: Vec<_> = items.filter(|item| !is_carried(item)).collect();
        let (mut offers, mut receipts): (Vec<_>, Vec<_>) =
            read_items(&alone, Place::Alone, trust)?.into_iter().partition(|item| item.terms().is_some());
        let carried = settlement.iter().map(|it| it.child(RECEIPT)).filter(|it| !it.json.is_null());
        receipts.splice(..0, read_items(&carried.collect::<Vec<_>>(), Place::Receipt, trust)?);
        if receipts.len() > 1 {
            return Err(Unreadable::SeveralExchanges.into());
        }
        let listed = |message: &Option<Placed<'a>>| {
            message.iter().flat_map(|it| it.child(OFFERS).items()).collect::<Vec<_>>()
        };
        let are_offers_of_challenge = !listed(&challenge).is_empty();
        let uses_echoed = !are_offers_of_challenge && offers.is_empty() && !receipts.is_empty();
        offers.extend(read_items(
            &listed(if uses_echoed { &paying } else { &challenge }),
            Place::Offer,
            trust,
        )?);

        // A payment of version 1 may fit several entries, and is taken to answer one that the seller signed.
        let is_offered = |entry: &Placed<'_>| {
            Terms::read(entry).is_ok_and(|terms| offers.iter().any(|it| it.terms() == Some(&terms)))
        };
        entries.iter_mut().for_each(|entries| entries.sort_by_cached_key(|entry| !is_offered(entry)));
        let payment = match paying {
            Some(message) if Payment::is_evm(&message) => {
                let mut payment = Payment::read(message)?;
                payment.check(entries.as_deref(), signatures)?;
                Some(payment)
            }
            other => {
                if other.is_some() {
                    signatures
                        .lack("Only payments by EIP-3009 or Permit2 on EVM chains can be checked here.");
                }
                None
            }
        };
        Ok(Self {
            challenge,
            entries,
            payment,
            settlement,
            offers,
            are_offers_of_challenge,
            receipt: receipts.pop(),
            tied: vec![],
        })
    }

    pub fn stated_transaction(&self) -> Option<&str> {
        self.settlement.as_ref()?.json.text("/transaction").filter(|hash| !hash.is_empty())
    }

    pub fn is_refused(&self) -> bool {
        self.settlement.as_ref().is_some_and(|it| *it.json.at("/success") == Json::Bool(false))
    }

    /// The offers that the payment and the receipt are about.
    pub fn answered_offers(&self) -> impl Iterator<Item = &Item> {
        self.offers_with_payments_terms().filter(|offer| {
            self.receipt.as_ref().is_none_or(|it| it.url == offer.url && it.network == offer.network)
        })
    }

    fn offers_with_payments_terms(&self) -> impl Iterator<Item = &Item> {
        let paid = self.payment.as_ref().and_then(|payment| payment.terms.as_ref());
        self.offers.iter().filter(move |offer| paid.is_none() || offer.terms() == paid)
    }

    pub fn check_agreement(&mut self) -> Progress {
        let mut agreement = Progress::default();
        agreement.require(self.tie_to_challenge());
        if let (Some(payment), Some(offer), None) =
            (&self.payment, self.offers.first(), self.offers_with_payments_terms().next())
        {
            let offered = offer.terms().map(Terms::describe);
            let paid = payment.terms.as_ref().map(Terms::describe);
            agreement.fail(NOT_OFFERED.broken(
                &payment.authorization.path,
                &offered.unwrap_or_default(),
                &paid.unwrap_or_default(),
            ));
        }
        if let Some(receipt) = &self.receipt {
            agreement.require(self.require_answered_by(receipt));
            if self.payment.is_some() && self.offers.is_empty() {
                agreement.lack("A receipt names no amount, and there is no signed offer beside it. Ask for the seller's 402 answer.");
            }
        }
        agreement.require(self.tie_settlement());
        agreement
    }

    fn tie_to_challenge(&mut self) -> Result<(), Fault> {
        let Some(entries) = &self.entries else { return Ok(()) };
        let url_of =
            |entry: &Placed<'a>| match self.challenge.as_ref().filter(|it| it.json.get("resource").is_some())
            {
                Some(challenge) => challenge.child("/resource/url"),
                None => entry.child("/resource"),
            };
        let offered = self
            .offers
            .iter()
            .filter(|_| self.are_offers_of_challenge)
            .map(|it| (it.terms(), Some(&*it.url), &it.path));
        // A payment of version 1 names no entry, and fits any that asks for less.
        let naming = self.payment.iter().filter(|it| it.message.json.at("/x402Version").as_u64() != Some(1));
        let paid = naming.map(|it| (it.terms.as_ref(), None, &it.message.path));
        for (terms, url, path) in offered.chain(paid) {
            let Some(terms) = terms else { continue };
            // A seller tells its facilitator what it charges, which is unsigned where the payer has only set a ceiling.
            let is_charge = |entry: &Terms| self.challenge.is_none() && terms.covers(entry);
            let fits = |entry: &&Placed<'a>| {
                Terms::read(entry).is_ok_and(|it| it == *terms || is_charge(&it))
                    && url.is_none_or(|url| url_of(entry).json.as_str() == Some(url))
            };
            match entries.iter().filter(fits).collect::<Vec<_>>()[..] {
                [] => {
                    let found =
                        format!("{}{}", terms.describe(), url.map_or_default(|url| format!(", for {url}")));
                    let asked = match &entries[..] {
                        [entry]
                            if url.is_none()
                                && let Ok(asked) = Terms::read(entry) =>
                        {
                            asked.describe()
                        }
                        _ => "the terms and address of an entry of the challenge".into(),
                    };
                    return Err(NOT_IN_CHALLENGE.broken(path, &asked, &found));
                }
                [entry] => {
                    let [pointers @ .., amount] = Terms::pointers(entry);
                    self.tied.extend(pointers.into_iter().chain(url.map(|_| url_of(entry).path)));
                    self.tied.extend((!is_charge(terms)).then_some(amount));
                }
                // Either twin could be edited, since the other would still fit.
                _ => {}
            }
        }
        Ok(())
    }

    fn require_answered_by(&self, receipt: &Item) -> Result<(), Fault> {
        let place = |item: &Item| format!("{} on {}", item.url, item.network);
        if let (Some(offer), None) = (self.offers_with_payments_terms().next(), self.answered_offers().next())
        {
            return Err(OTHER_RESOURCE.broken(&receipt.path, &place(offer), &place(receipt)));
        }
        let Some(payment) = &self.payment else { return Ok(()) };
        OTHER_PAYMENT.same(&receipt.path, &payment.payer.to_string(), receipt.payer().unwrap_or_default())?;
        OTHER_PAYMENT.require(
            payment.network == receipt.network,
            &receipt.path,
            &payment.network.to_string(),
            &receipt.network.to_string(),
        )
    }

    fn tie_settlement(&mut self) -> Result<(), Fault> {
        let (Some(settlement), Some(receipt)) = (&self.settlement, &self.receipt) else { return Ok(()) };
        let success = settlement.child("/success");
        OTHER_SETTLEMENT.same_json(&success.path, &true.into(), success.json)?;
        let network = settlement.child("/network");
        let stated = terms::network(network.model()?);
        OTHER_SETTLEMENT.require(
            stated == receipt.network,
            &network.path,
            &receipt.network.to_string(),
            &stated.to_string(),
        )?;
        self.tied.extend([success.path, network.path]);
        for (member, signed) in [("/payer", receipt.payer()), ("/transaction", receipt.transaction())] {
            let stated: Option<&str> = settlement.child(member).model()?;
            if let Some((signed, stated)) = signed.zip(stated.filter(|text| !text.is_empty())) {
                let is_same =
                    signed == stated || (signed.starts_with("0x") && signed.eq_ignore_ascii_case(stated));
                OTHER_SETTLEMENT.require(is_same, &settlement.pointer(member), signed, stated)?;
            }
        }
        Ok(())
    }

    /// The keys that the user must trust.
    pub fn anchors(&self, trust: &Trust, signatures: &mut Progress) -> Vec<SigningKey> {
        let payer = self
            .payment
            .as_ref()
            .map(|it| it.payer.to_string())
            .or_else(|| Some(self.receipt.as_ref()?.payer()?.into()));
        let payees = || self.offers.iter().filter_map(Item::terms).map(|terms| &terms.pay_to);
        let is_payee = |key: &Key| payees().any(|payee| *payee == key.to_string());
        // One offer would not do: a payer could add one that pays itself.
        let is_only_payee = |key: &Key| payees().all(|payee| *payee == key.to_string());
        let mut anchors: Vec<SigningKey> = vec![];
        if let (Some(payment), None) = (&self.payment, &self.receipt) {
            anchors.push(SigningKey {
                role: "payer",
                key: Key::Address(payment.payer.0),
                path: payment.authorization.pointer("/from"),
            });
        }
        for item in self.receipt.iter().chain(&self.offers) {
            let key = match &item.signer {
                Signer::Named(key) | Signer::Recovered(key) => *key,
                Signer::Unknown(remedy) => {
                    signatures.lack(remedy);
                    continue;
                }
                Signer::Wrong(fault) => {
                    signatures.fail(fault.clone());
                    continue;
                }
            };
            let path = format!("{}/signature", item.path);
            let is_recognised = matches!(item.signer, Signer::Named(_))
                || is_payee(&key)
                || trust.holder_of(&[key]).is_some();
            let wallet = key.as_wallet();
            if Some(wallet.to_string()) == payer && !is_only_payee(&wallet) {
                signatures.fail(BY_PAYER.broken(&path, "the seller's signature", "the payer's"));
            } else if Some(wallet.to_string()) == payer && self.offers.is_empty() {
                signatures.lack("The payer signed this receipt, and no offer shows that it is also the seller. Ask for the seller's 402 answer.");
            } else if !is_recognised && !trust.is_revoked(key) {
                signatures.lack(
                    "Nothing here names the address that signed for the seller, and an edited offer or receipt would \
                     simply show another. Ask the seller for its signing address, and give it as the expected key.",
                );
            }
            if anchors.iter().all(|anchor| anchor.key != key) {
                anchors.push(SigningKey { role: "seller", key, path });
            }
        }
        if self.has_two_sellers(trust) {
            signatures.lack(
                "The receipt and the offer are signed by different keys, and nothing says that both \
                 are the seller's. If they are, keep them as one known signer.",
            );
        }
        anchors
    }

    /// A payer whose own key is trusted too could otherwise write itself a receipt or a price, in another wallet's name.
    fn has_two_sellers(&self, trust: &Trust) -> bool {
        let Some(signer) = self.receipt.as_ref().and_then(Item::key) else { return false };
        let is_same_party = |key: Key| {
            let holder = trust.holder_of(&[key, signer]);
            key.as_wallet() == signer.as_wallet() || holder.is_some_and(|holder| holder != Holder::Expected)
        };
        trust.holder_of(&[signer]).is_some()
            && !self.answered_offers().filter_map(Item::key).all(is_same_party)
    }
}

fn require_known_version(message: &Placed<'_>) -> Result<(), Stop> {
    match message.child("/x402Version").model()? {
        1_u64 | 2 => Ok(()),
        other => Err(Unreadable::NewerVersion(format!("x402 {other}")).into()),
    }
}

fn read_items(items: &[Placed<'_>], place: Place, trust: &Trust) -> Result<Vec<Item>, Stop> {
    Stop::unless_at_most(items.len(), MOST_ENTRIES, "offers")?;
    items.iter().map(|item| Item::read(item, place, trust)).collect()
}
