//! The corpora of the open benchmark.

use super::{Files, Source};
use crate::{Document, Ontology};

/// The Spanish files have a sentence each, and a folder cannot be listed by its address. So here is
/// each topic, with the number of its last file and the numbers that it lacks.
const SPANISH_TOPICS: [(&str, u8, &[u8]); 10] = [
    ("angelina_jolie", 57, &[]),
    ("angelina_jolie_twitter", 57, &[4, 11]),
    ("christiano_ronaldo", 57, &[20]),
    ("christiano_ronaldo_twitter", 20, &[7, 13, 15]),
    ("global_warming_twitter", 28, &[9]),
    ("google", 57, &[]),
    ("google_twitter", 57, &[]),
    ("harry_potter", 1, &[]),
    ("harry_potter_twitter", 57, &[29]),
    ("womens_day", 31, &[26]),
];

fn file(path: &str, sha256: &str) -> Files {
    Files { paths: vec![path.to_owned()], sha256: sha256.to_owned() }
}

fn spanish_files() -> Files {
    let paths = SPANISH_TOPICS.into_iter().flat_map(|(topic, last, lacking)| {
        let numbers = (1..=last).filter(move |number| !lacking.contains(number));
        numbers.map(move |number| format!("annotated/es_out_esther/es_{topic}{number:03}.fn"))
    });
    let sha256 = "ca0493b11ce0adf2dae47ace1ebb271cf63cc8b0d9236cdcf2d79603c0a919a5".to_owned();
    Files { paths: paths.collect(), sha256 }
}

fn types(document: &mut Document) -> impl Iterator<Item = &mut String> {
    document.events.iter_mut().filter_map(|event| event.kind.as_mut())
}

/// `Life.Die.Unspecified` becomes `Life.Die`.
fn two_levels(document: &mut Document) {
    types(document).for_each(|kind| kind.truncate(kind.rfind('.').unwrap_or(kind.len())));
}

/// BKEE joins a word's syllables with `_`, and has its own spellings of ACE's types.
fn as_ace(document: &mut Document) {
    document.text = document.text.replace('_', " ");
    for kind in types(document) {
        if let Some(found) = Ontology::Ace.find(&kind.replace("Arquit", "Acquit")) {
            found.name.clone_into(kind);
        }
    }
}

/// Its ten corpora: GENEVA's two parts and WikiEvents in English, FewFC in Chinese, BKEE in Vietnamese,
/// frames in Spanish, and the unlabelled PUD in four languages.
pub fn open_benchmark() -> Vec<Source> {
    let geneva = |name, files, digest: &str| Source {
        name,
        credit: "GENEVA, by Parekh et al. (ACL 2023), with labels by FrameNet's annotators",
        licence: "CC BY 3.0",
        repository: "PlusLabNLP/GENEVA",
        commit: "559e21e98ed16b00422b6cba91750c33cfe4bbcc",
        files: vec![files],
        folder: None,
        respell: |_| {},
        digest: digest.to_owned(),
    };
    let pud = |name, repository, commit, files, digest: &str| Source {
        name,
        credit: "Parallel Universal Dependencies, by Zeman et al. (CoNLL 2017)",
        licence: "CC BY-SA 3.0",
        repository,
        commit,
        files: vec![files],
        folder: None,
        respell: |_| {},
        digest: digest.to_owned(),
    };
    vec![
        geneva(
            "geneva-val.en",
            file(
                "data/val.json",
                "df23646948f76c3240c555b31d0386929076814465275071ecf5349ee2d98c71",
            ),
            "357b605a1943dc6d766c74547b684712585fc6234af81c575f8b79df7d419625",
        ),
        geneva(
            "geneva-test.en",
            file(
                "data/test.json",
                "313cf9a334fb9d4e68244403cd01b7bd4e48530fee49b532bfd97f504e626627",
            ),
            "7f1dc94c01ae5c386d6d8d0f3ef10d2b82f34d742f62fa00643f3ee537fd8849",
        ),
        Source {
            name: "wikievents.en",
            credit: "WikiEvents, by Li, Ji and Han (NAACL 2021)",
            licence: "MIT",
            repository: "raspberryice/gen-arg",
            commit: "16d8f908ecf6a9ff5d50042597ac6139157c3edb",
            files: vec![
                file(
                    "data/wikievents/dev.jsonl",
                    "74a6cbef44c44f1add6882e54f0a966f0f1a35cc260f3079de1fe4312eabe285",
                ),
                file(
                    "data/wikievents/test.jsonl",
                    "9885c0d94e4099d202a9f568c98c353055d600041f48f5fa96bcd569cc496c02",
                ),
            ],
            folder: None,
            respell: two_levels,
            digest: "88f97ce6af1b0043503f3994eb49481d051e10ff6913d9c46375e78af38a7bc5".into(),
        },
        Source {
            name: "fewfc.zh",
            credit: "FewFC, by Zhou et al. (AAAI 2021)",
            licence: "CC BY-SA 4.0",
            repository: "TimeBurningFish/FewFC",
            commit: "ec6cac90238c04b45d4512a695ee6375fc72af2f",
            files: vec![
                file(
                    "rearranged/train_base.json",
                    "193ea748b647ca335fcf8a9d54b35c1bdd029df0b30e74e5a876618ef31829ec",
                ),
                file(
                    "rearranged/train_trans.json",
                    "e34dac84de2d0ec812106f2ffa7fbabb70060056b6a9481a597cd19858dd7c1a",
                ),
            ],
            folder: None,
            respell: |_| {},
            digest: "fd3edcfd0e3f1240cd63e0fb0e0d5ccd54c5f59c7f2abbf7f25eccddc97991c0".into(),
        },
        Source {
            name: "bkee.vi",
            credit: "BKEE, by Nguyen et al. (LREC-COLING 2024)",
            licence: "CC BY-NC 4.0, which allows no commercial use",
            repository: "nhungnt7/BKEE",
            commit: "e8b3c66958e2b2d693f4c1f65993c7d0178fe67a",
            files: vec![file(
                "data.gz",
                "28166a7bbcfd0b36a4786112687b8ef77f779b977db40130c571f0fb81bb15d4",
            )],
            folder: Some("data/dev"),
            respell: as_ace,
            digest: "a6a26fb5db0fa273277481be171e7b6c507288251471f4453bc2a79558f0b932".into(),
        },
        Source {
            name: "frames.es",
            credit: "Any-language frames, by Johannsen, Martínez Alonso and Søgaard (EMNLP 2015)",
            licence: "CC0",
            repository: "andersjo/any-language-frames",
            commit: "906d2822efef031b3a8f2cd73b0c7222f1950ea9",
            files: vec![spanish_files()],
            folder: None,
            respell: |_| {},
            digest: "59967e596422b097f7a376aea9fcf7828f7d12f10ef1e6b751d806fc7150dbac".into(),
        },
        pud(
            "pud.en",
            "UniversalDependencies/UD_English-PUD",
            "f16eba4ae7f3d161870ed320676c5088b8fa476c",
            file(
                "en_pud-ud-test.conllu",
                "c80584f2bc2b31d5bada78a1136f9feec7ac49e5e18898db02dea434b5b8f0aa",
            ),
            "6e20734c8aed3e9d7441f4e56a600d3054cb4ebb34566c1c334b0ef4ea4b12c5",
        ),
        pud(
            "pud.zh",
            "UniversalDependencies/UD_Chinese-PUD",
            "2849afd946a8c01b3e9acdf3e7afa8670cf2777d",
            file(
                "zh_pud-ud-test.conllu",
                "e12582af2e2bbc2e27155ca7dc12b6fc4a037dbc716e1f805d67e34ffb2596b3",
            ),
            "2059fc8e5a840c51fda7560362a20e738f354efac40c586790edd9dcacb53781",
        ),
        pud(
            "pud.ar",
            "UniversalDependencies/UD_Arabic-PUD",
            "be733f45d21f42d506c62930f806ed2182a5ee3d",
            file(
                "ar_pud-ud-test.conllu",
                "a6d574a46815f6d6e7fa2e92944a2bbde0acaad5013010d92a99f1ef711ce17b",
            ),
            "31052c8bd55b5f2c6923d2a8ced967960990f0f26bb1e09377bedd5aa429d06e",
        ),
        pud(
            "pud.es",
            "UniversalDependencies/UD_Spanish-PUD",
            "818a82b8628c9cbec78750c7e83ccba34b9ce22b",
            file(
                "es_pud-ud-test.conllu",
                "48a7b5c7f409100b24eba90c7397e01f6fecaaf3207315a9a1bda029f77e98d3",
            ),
            "b192d0a780f6b50b12d4775f47e93886eafcaff9090bbdd1ee7b3ff9f3f67117",
        ),
    ]
}
