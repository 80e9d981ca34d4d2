//! The 33 event types of ACE 2005 with their roles, and synonyms for those roles.

use event_corpus::Ontology;
use event_corpus::types::TypeSpec;

/// The seen types of Huang et al. (2018). Settings A to D take the first 1, 3, 5 and 10.
pub const SEEN: [&str; 10] = [
    "Conflict:Attack",
    "Movement:Transport",
    "Life:Die",
    "Contact:Meet",
    "Justice:Arrest-Jail",
    "Transaction:Transfer-Money",
    "Justice:Sentence",
    "Personnel:Elect",
    "Transaction:Transfer-Ownership",
    "Personnel:End-Position",
];

/// Subtypes, and the roles that they have beside Time and Place.
const ROLES: [(&str, &str); 21] = [
    ("Be-Born Marry Divorce", "Person"),
    ("Injure Die", "Agent Victim Instrument"),
    ("Transport", "Agent Artifact Vehicle Price Origin Destination"),
    ("Transfer-Ownership", "Buyer Seller Beneficiary Artifact Price"),
    ("Transfer-Money", "Giver Recipient Beneficiary Money"),
    ("Start-Org", "Agent Org"),
    ("Merge-Org Declare-Bankruptcy End-Org", "Org"),
    ("Attack", "Attacker Target Instrument"),
    ("Demonstrate Meet Phone-Write", "Entity"),
    ("Start-Position End-Position Elect", "Person Entity Position"),
    ("Nominate", "Person Agent Position"),
    ("Arrest-Jail Execute", "Person Agent Crime"),
    ("Release-Parole", "Person Entity Crime"),
    ("Trial-Hearing Charge-Indict", "Defendant Prosecutor Adjudicator Crime"),
    ("Sue", "Plaintiff Defendant Adjudicator Crime"),
    ("Convict Acquit", "Defendant Adjudicator Crime"),
    ("Sentence", "Defendant Adjudicator Crime Sentence"),
    ("Fine", "Entity Adjudicator Money Crime"),
    ("Extradite", "Agent Person Destination Origin Crime"),
    ("Appeal", "Defendant Prosecutor Adjudicator Crime"),
    ("Pardon", "Defendant Adjudicator Crime"),
];

/// The first five are the thesis's own.
const SYNONYMS: [(&str, &str); 28] = [
    ("Defendant", "Accused"),
    ("Adjudicator", "Mediator"),
    ("Crime", "Offense"),
    ("Time", "Occasion"),
    ("Place", "Location"),
    ("Agent", "Actor"),
    ("Artifact", "Object"),
    ("Attacker", "Assailant"),
    ("Beneficiary", "Heir"),
    ("Buyer", "Purchaser"),
    ("Destination", "Terminus"),
    ("Entity", "Body"),
    ("Giver", "Donor"),
    ("Instrument", "Tool"),
    ("Money", "Cash"),
    ("Org", "Institution"),
    ("Origin", "Source"),
    ("Person", "Individual"),
    ("Plaintiff", "Complainant"),
    ("Position", "Post"),
    ("Price", "Cost"),
    ("Prosecutor", "Attorney"),
    ("Recipient", "Receiver"),
    ("Seller", "Vendor"),
    ("Sentence", "Punishment"),
    ("Target", "Objective"),
    ("Vehicle", "Conveyance"),
    ("Victim", "Casualty"),
];

/// The types, each with its roles. All have Time, and all but Transport and Phone-Write have Place.
pub fn types() -> Vec<TypeSpec> {
    let with_roles = |name: &str| {
        let subtype = name.rsplit(':').next().unwrap_or(name);
        let own = ROLES.iter().filter(|(kinds, _)| kinds.split(' ').any(|kind| kind == subtype));
        let place = (!matches!(subtype, "Transport" | "Phone-Write")).then_some("Place");
        let roles = own.flat_map(|(_, roles)| roles.split(' ')).chain(["Time"]).chain(place);
        TypeSpec { roles: roles.map(str::to_owned).collect(), ..TypeSpec::new(name) }
    };
    Ontology::Ace.types().map(|kind| with_roles(kind.name)).collect()
}

/// The word that stands for one of ACE's roles in the thesis's second experiment.
pub fn role_synonym(role: &str) -> Option<&'static str> {
    SYNONYMS.iter().find(|(name, _)| name.eq_ignore_ascii_case(role)).map(|&(_, synonym)| synonym)
}
