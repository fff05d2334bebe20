//! What one link of a chain says: a credential, or an open or closed mandate.

use serde::Deserialize;

use crate::{
    check::Fault,
    crypto::ecdsa,
    formats::{
        placed::Placed,
        progress::{Progress, Stop},
    },
    json::{AnyObject, Json},
    key::{Jwk, Key},
    source::Unreadable,
    text::clip,
};

const MANDATE_TYPE: &str = "mandate.";
const NO_DECIMALS: [&str; 16] = [
    "BIF", "CLP", "DJF", "GNF", "ISK", "JPY", "KMF", "KRW", "PYG", "RWF", "UGX", "VND", "VUV", "XAF", "XOF",
    "XPF",
];
const THREE_DECIMALS: [&str; 7] = ["BHD", "IQD", "JOD", "KWD", "LYD", "OMR", "TND"];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    Checkout,
    Payment,
}

impl Purpose {
    pub fn name(self) -> &'static str {
        match self {
            Self::Checkout => "checkout",
            Self::Payment => "payment",
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Credential,
    Open(Purpose),
    Closed(Purpose),
    /// Its type is withheld.
    Unknown,
}

pub(super) struct Mandate {
    pub role: Role,
    pub path: String,
    pub json: Json<'static>,
    /// The pointers, in the mandate, of the lists and objects that something is withheld from.
    pub withheld: Vec<String>,
}

#[derive(Clone, Default, Deserialize)]
pub(super) struct Merchant {
    pub id: Option<String>,
    pub name: Option<String>,
    pub website: Option<String>,
}

#[derive(Clone, PartialEq, Deserialize)]
pub(super) struct Money {
    pub amount: u64,
    pub currency: String,
}

fn filled(text: &Option<String>) -> Option<&str> {
    text.as_deref().filter(|text| !text.is_empty())
}

impl Merchant {
    pub fn is(&self, other: &Self) -> bool {
        match filled(&self.id).zip(filled(&other.id)) {
            Some((own, others)) => own == others,
            None => [(&self.name, &other.name), (&self.website, &other.website)]
                .into_iter()
                .all(|(own, others)| filled(own).is_some() && own == others),
        }
    }

    /// Whoever closes a mandate chooses the name, so a merchant goes by its id, or else by a website that could not
    /// pass for one.
    pub fn identity(&self) -> Option<&str> {
        filled(&self.id).or(filled(&self.website).filter(|website| website.contains('.')))
    }

    pub fn describe(&self) -> String {
        let name = clip(self.name.as_deref().unwrap_or("a merchant"), 60);
        self.identity().map_or(name.clone(), |id| format!("{name} ({})", clip(id, 60)))
    }
}

impl Money {
    /// In the currency's main unit.
    pub fn decimal(&self) -> rust_decimal::Decimal {
        let decimals = match &*self.currency.to_ascii_uppercase() {
            code if NO_DECIMALS.contains(&code) => 0,
            code if THREE_DECIMALS.contains(&code) => 3,
            _ => 2,
        };
        rust_decimal::Decimal::from_i128_with_scale(self.amount.into(), decimals)
    }

    pub fn describe(&self) -> String {
        format!("{} {}", self.decimal(), clip(&self.currency, 12))
    }
}

impl Role {
    pub fn of(json: &Json<'_>) -> Option<Self> {
        Some(match json.text("/vct")? {
            "mandate.checkout.open.1" => Self::Open(Purpose::Checkout),
            "mandate.checkout.1" => Self::Closed(Purpose::Checkout),
            "mandate.payment.open.1" => Self::Open(Purpose::Payment),
            "mandate.payment.1" => Self::Closed(Purpose::Payment),
            _ => return None,
        })
    }

    pub fn purpose(self) -> Option<Purpose> {
        if let Self::Open(purpose) | Self::Closed(purpose) = self { Some(purpose) } else { None }
    }

    fn required(self) -> &'static [&'static str] {
        match self {
            Self::Open(_) => &["/constraints", "/cnf"],
            Self::Closed(Purpose::Checkout) => &["/checkout_jwt", "/checkout_hash"],
            Self::Closed(Purpose::Payment) => {
                &["/transaction_id", "/payee", "/payment_amount", "/payment_instrument"]
            }
            Self::Credential | Self::Unknown => &[],
        }
    }
}

impl Mandate {
    /// A root with no `delegate_payload`. It is a credential, unless its type says that it is a mandate.
    pub fn of_root(
        json: Json<'static>,
        path: String,
        withheld: Vec<String>,
        disclosed: &mut Progress,
    ) -> Result<Self, Stop> {
        if json.text("/vct").is_some_and(|name| name.starts_with(MANDATE_TYPE)) {
            return Self::read(json, path, withheld, disclosed);
        }
        if !json.at("/constraints").is_null() {
            disclosed.lack(
                "The credential has limits of its own, which AP2 does not define and which may be broken.",
            );
        }
        Ok(Self { role: Role::Credential, path, json, withheld })
    }

    pub fn read(
        json: Json<'static>,
        path: String,
        withheld: Vec<String>,
        disclosed: &mut Progress,
    ) -> Result<Self, Stop> {
        let placed = Placed { path: path.clone(), json: &json };
        placed.model::<AnyObject>()?;
        let hides_members = withheld.iter().any(String::is_empty);
        let role = match (Role::of(&json), json.text("/vct")) {
            (Some(role), _) => role,
            (None, Some(other)) if other.starts_with(MANDATE_TYPE) => {
                return Err(Unreadable::NewerVersion(clip(other, 80)).into());
            }
            (None, None) if hides_members => Role::Unknown,
            (None, _) => return Err(placed.wrong("/vct", "one of AP2's four mandate types").into()),
        };
        let absent = role.required().iter().find(|member| json.at(member).is_null());
        match absent {
            Some(member) if !hides_members => return Err(placed.wrong(member, "a value").into()),
            Some(member) => disclosed.lack(&format!(
                "A mandate's {} is withheld. Ask for it with all its disclosures.",
                &member[1..]
            )),
            None if role == Role::Unknown => {
                disclosed.lack("A mandate's type is withheld. Ask for it with all its disclosures.")
            }
            None => {}
        }
        let mandate = Self { role, path, json, withheld };
        mandate.require_forms()?;
        if mandate.withholds_in("/payment_amount") && mandate.amount().is_none() {
            disclosed.lack("A mandate's amount is withheld. Ask for it with all its disclosures.");
        }
        if matches!(role, Role::Open(_))
            && !mandate.withheld.iter().all(|pointer| is_list_of_choices(pointer))
        {
            disclosed.lack("Part of an open mandate is withheld, and it may be the very limit that was broken. Ask for it with all its disclosures.");
        }
        Ok(mandate)
    }

    fn require_forms(&self) -> Result<(), Fault> {
        let placed = self.placed();
        placed.child("/constraints").model::<Option<Vec<AnyObject>>>()?;
        for member in ["/checkout_jwt", "/checkout_hash", "/transaction_id", "/execution_date"] {
            placed.child(member).model::<Option<&str>>()?;
        }
        placed.child("/payee").model::<Option<Merchant>>()?;
        placed.child("/payment_instrument").model::<Option<AnyObject>>()?;
        if !self.withholds_in("/payment_amount") {
            placed.child("/payment_amount").model::<Option<Money>>()?;
        }
        Ok(())
    }

    /// Whether more than whole choices is withheld from the constraint at this place.
    pub fn withholds_part_of_limit(&self, index: usize) -> bool {
        let place = index.to_string();
        let is_inside = |pointer: &&String| pointer.split('/').skip(1).take(2).eq(["constraints", &place]);
        self.withheld.iter().filter(is_inside).any(|pointer| !is_list_of_choices(pointer))
    }

    /// Whether something is withheld from this member, at any depth.
    pub fn withholds_in(&self, member: &str) -> bool {
        let mut rests = self.withheld.iter().filter_map(|pointer| pointer.strip_prefix(member));
        rests.any(|rest| rest.is_empty() || rest.starts_with('/'))
    }

    pub fn placed(&self) -> Placed<'_> {
        Placed { path: self.path.clone(), json: &self.json }
    }

    /// The key that may sign the next link, if it names a usable one.
    pub fn holder_key(&self) -> Option<Key> {
        let jwk: Jwk<'_> = self.json.typed("/cnf/jwk").ok()?;
        jwk.key()
            .map(|listed| listed.key)
            .filter(|key| matches!(key, Key::P256(_)) && jwk.point().is_some_and(|it| ecdsa::is_on_p256(&it)))
    }

    /// `None` too if its id may be withheld, since an id overrules the name and the website.
    pub fn payee(&self) -> Option<Merchant> {
        self.json
            .typed("/payee")
            .ok()
            .filter(|payee: &Merchant| filled(&payee.id).is_some() || !self.withholds_in("/payee"))
    }

    pub fn amount(&self) -> Option<Money> {
        self.json.typed("/payment_amount").ok()
    }
}

/// Withholding from these only leaves fewer things allowed.
fn is_list_of_choices(pointer: &str) -> bool {
    let tokens: Vec<&str> = pointer.split('/').collect();
    matches!(
        tokens[..],
        ["", "constraints", _, "allowed"] | ["", "constraints", _, "items", _, "acceptable_items"]
    )
}
