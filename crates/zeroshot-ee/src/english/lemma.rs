//! From inflected words to their dictionary forms.

use std::collections::HashMap;
use std::sync::LazyLock;

use crate::lexicon::{Category, Lexicon};

/// Each lemma, then its irregular forms.
const VERBS: &str = "arise arose arisen,awake awoke awoken,be am is are was were been being 'm 're,\
    bear bore born borne,beat beaten,become became,begin began begun,bend bent,bind bound,\
    bite bit bitten,bleed bled,blow blew blown,break broke broken,breed bred,bring brought,\
    build built,burn burnt,buy bought,catch caught,choose chose chosen,cling clung,come came,\
    creep crept,deal dealt,die dying,dig dug,do did done does,draw drew drawn,dream dreamt,\
    drink drank drunk,drive drove driven,dwell dwelt,eat ate eaten,fall fell fallen,feed fed,\
    feel felt,fight fought,find found,flee fled,fling flung,fly flew flown,\
    forbid forbade forbidden,forget forgot forgotten,forgive forgave forgiven,\
    freeze froze frozen,get got gotten,give gave given,go went gone goes,grow grew grown,\
    hang hung,have has had 've,hear heard,hide hid hidden,hold held,keep kept,kneel knelt,\
    know knew known,lay laid,lead led,leap leapt,learn learnt,leave left,lend lent,\
    lie lay lain lying,light lit,lose lost,make made,mean meant,meet met,pay paid,prove proven,\
    ride rode ridden,ring rang rung,rise rose risen,run ran,say said,see saw seen,seek sought,\
    sell sold,send sent,shake shook shaken,shine shone,shoot shot,show shown,\
    shrink shrank shrunk,sing sang sung,sink sank sunk,sit sat,slay slew slain,sleep slept,\
    slide slid,speak spoke spoken,speed sped,spend spent,spin spun,spit spat,\
    spring sprang sprung,stand stood,steal stole stolen,stick stuck,sting stung,\
    strike struck stricken,strive strove,swear swore sworn,sweep swept,swell swollen,\
    swim swam swum,swing swung,take took taken,teach taught,tear tore torn,tell told,\
    think thought,throw threw thrown,tie tying,wake woke woken,wear wore worn,weave wove woven,\
    weep wept,win won,write wrote written";
const NOUNS: &str = "child children,man men,woman women,foot feet,tooth teeth,mouse mice,\
    life lives,wife wives,knife knives,leaf leaves,thief thieves,wolf wolves,half halves,\
    crisis crises,analysis analyses,hero heroes,volcano volcanoes,bus buses,virus viruses";
const ADJECTIVES: &str = "good better best,bad worse worst,far further farther furthest";
/// What an irregular verb or noun may follow: `overthrew`, `gunmen`.
const VERB_PREFIXES: [&str; 9] = ["", "over", "under", "with", "re", "out", "up", "mis", "fore"];

/// Endings, and what may stand in their place in the lemma, the likelier first.
const PLURAL: [(&str, &str); 7] = [
    ("ies", "y"),
    ("sses", "ss"),
    ("xes", "x"),
    ("ches", "ch"),
    ("shes", "sh"),
    ("s", ""),
    ("es", ""),
];

type Forms = HashMap<&'static str, &'static str>;

static IRREGULAR: LazyLock<[Forms; 3]> = LazyLock::new(|| {
    [VERBS, NOUNS, ADJECTIVES].map(|list| {
        let entries = list.split(',').filter_map(|entry| entry.split_once(' '));
        entries.flat_map(|(lemma, forms)| forms.split(' ').map(move |form| (form, lemma))).collect()
    })
});

fn irregular(word: &str, category: Category) -> Option<String> {
    let [verbs, nouns, adjectives] = &*IRREGULAR;
    match category {
        Category::Verb => VERB_PREFIXES.iter().find_map(|prefix| {
            let lemma = verbs.get(word.strip_prefix(prefix)?)?;
            (prefix.is_empty() || *lemma != "be").then(|| format!("{prefix}{lemma}"))
        }),
        Category::Noun => (nouns.get(word).map(|lemma| lemma.to_string()))
            .or_else(|| word.strip_suffix("men").map(|stem| format!("{stem}man"))),
        _ => adjectives.get(word).map(|lemma| lemma.to_string()),
    }
}

/// The lemmas that give `word` with one of the `endings`, which start with a vowel.
fn without(word: &str, endings: &[&str]) -> Vec<String> {
    let stem = endings.iter().find_map(|end| word.strip_suffix(end)).filter(|stem| stem.len() > 1);
    let Some(stem) = stem else { return Vec::new() };
    let (plain, silent_e) = (stem.to_owned(), format!("{stem}e"));
    let vowel = |byte: &u8| b"aeiou".contains(byte);
    let one_syllable = stem.bytes().filter(vowel).count() == 1;
    match stem.as_bytes() {
        [.., b'i'] => vec![format!("{}y", &stem[..stem.len() - 1]), silent_e, plain],
        [.., a, b] if a == b && b.is_ascii() && !vowel(b) => {
            let single = stem[..stem.len() - 1].to_owned();
            let keeps_both = b"lsfz".contains(b) || stem.len() == 3;
            if keeps_both { vec![plain, single, silent_e] } else { vec![single, plain, silent_e] }
        }
        [.., b'c' | b'v' | b'z' | b'u'] | [.., b'a', b't'] => vec![silent_e, plain],
        [.., a, b] if one_syllable && vowel(a) && !b"wxy".contains(b) => vec![silent_e, plain],
        _ => vec![plain, silent_e],
    }
}

fn singulars(word: &str) -> Vec<String> {
    let stems = PLURAL.iter().filter_map(|(end, new)| Some((word.strip_suffix(end)?, new)));
    let stems = stems.filter(|(stem, _)| stem.len() > 1 && !word.ends_with("ss"));
    stems.map(|(stem, new)| format!("{stem}{new}")).collect()
}

/// `word` in lower case, and every lemma that it could be a form of. Many of them are not words, so
/// this is for looking up: `stems("Took")` has `take`, and `stems("raided")` `raid` and `raide`.
pub fn stems(word: &str) -> Vec<String> {
    let word = word.to_lowercase();
    let categories = [Category::Verb, Category::Noun, Category::Adjective];
    let mut stems = vec![word.clone()];
    stems.extend(categories.into_iter().filter_map(|category| irregular(&word, category)));
    stems.extend(singulars(&word).into_iter().chain(without(&word, &["ed", "ing"])));
    stems
}

/// The lemma of `word`, given its Penn Treebank tag. `lexicon` settles doubts.
pub(crate) fn lemma(word: &str, tag: &str, lexicon: &Lexicon) -> String {
    if tag.starts_with("NNP") {
        return word.to_owned();
    }
    let word = word.to_lowercase();
    let (category, choices) = match tag {
        "NNS" => (Category::Noun, singulars(&word)),
        "VBZ" => (Category::Verb, singulars(&word)),
        "VBD" | "VBN" | "VBG" => (Category::Verb, without(&word, &["ed", "ing"])),
        "JJR" | "JJS" if !super::among(&word, "more most less least") => {
            (Category::Adjective, without(&word, &["er", "est"]))
        }
        _ => return word,
    };
    let known = choices.iter().find(|choice| lexicon.lookup(&[choice]).has(category));
    // "spread" and "need" only look inflected.
    let whole =
        (category == Category::Verb && lexicon.lookup(&[&word]).has(category)).then_some(&word);
    let regular = known.or(whole).or(choices.first());
    irregular(&word, category).or_else(|| regular.cloned()).unwrap_or(word)
}
