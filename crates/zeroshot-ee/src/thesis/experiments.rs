//! The three experiments of chapter 3, on any labelled corpus.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use event_corpus::types::TypeSpec;
use event_corpus::{ByteSpan, Corpus, Document, Event, Ontology, Ranked, Scorer};
use type_names::math::percent;

use super::pipeline::Route;
use super::{Method, Part, Ranker, Report, Row, Setting, Similarity, Split, TypeRow, Vetting};
use crate::amr::Graph;
use crate::candidates::{Learned, learned};
use crate::filter::{label_candidates, sparse};
use crate::maxent::Trainer;
use crate::vectors::{Source, WordVectors, words};
use crate::{Candidate, Coverage, Error, Extractor, Input, Options, Origin, Reader, Result, ace};

/// A corpus, cut as the thesis cuts it, and the types that label it.
#[derive(Clone, Debug)]
pub struct Experiments {
    documents: Vec<Document>,
    types: Vec<TypeSpec>,
    split: Split,
    /// The other word for each role in experiment 2. It starts as [`ace::role_synonym`] has it.
    pub synonyms: BTreeMap<String, String>,
    /// For every ranker.
    pub similarity: Similarity,
    /// Where the rankers' word vectors come from.
    pub vectors: Source,
}

/// For each document of a part: the spans that were kept, each with its types, best first.
type Answers = Vec<BTreeMap<ByteSpan, Vec<String>>>;

impl Experiments {
    /// Without `types`, a corpus that has only ACE's types gets ACE's roles, and in any other the
    /// roles of a type are those of its arguments.
    pub fn new(corpus: Corpus, types: Option<Vec<TypeSpec>>, seed: u64) -> Result<Self> {
        let mut documents = corpus.documents;
        let is_ace =
            |event: &Event| event.class().is_none_or(|it| Ontology::Ace.find(it).is_some());
        let types = match types {
            Some(types) => types,
            None if documents.iter().flat_map(|document| &document.events).all(is_ace) => {
                for event in documents.iter_mut().flat_map(|document| &mut document.events) {
                    if let Some(kind) = event.class().and_then(|name| Ontology::Ace.find(name)) {
                        event.kind = Some(kind.name.to_owned());
                    }
                }
                ace::types()
            }
            None => crate::roles::types_of(&documents),
        };
        let mut used = documents.iter().flat_map(|it| &it.events).filter_map(Event::class);
        if let Some(name) = used.find(|&name| types.iter().all(|kind| kind.name != name)) {
            return Err(Error::UnknownType { name: name.to_owned() });
        }
        let synonym = |role: &String| Some((role.clone(), ace::role_synonym(role)?.to_owned()));
        let synonyms = types.iter().flat_map(|kind| &kind.roles).filter_map(synonym).collect();
        let split = Split::new(&documents, seed)?;
        Ok(Self {
            documents,
            types,
            split,
            synonyms,
            similarity: Similarity::Cosine,
            vectors: Source::Encoder,
        })
    }

    /// The words whose vectors are needed.
    fn vocabulary(&self, candidates: &[Vec<Candidate>]) -> BTreeSet<String> {
        let Split { train, dev, test, .. } = &self.split;
        let scored = dev.iter().chain(test).flat_map(|&index| &candidates[index]);
        let mut all = super::vocabulary(self.types.iter().chain(&self.reworded()), scored);
        for Document { text, events, .. } in train.iter().map(|&index| &self.documents[index]) {
            let triggers = events.iter().filter_map(|event| text.get(event.span.range()));
            all.extend(triggers.flat_map(words).map(str::to_lowercase));
        }
        all
    }

    /// Trains a filter for each setting, and scores every ranker behind it. `graphs` are another
    /// parser's, one for each document; with none, the reader parses.
    pub fn run(&self, reader: &Arc<Reader>, graphs: &[Option<Graph>]) -> Result<Report> {
        let words = learned(self.split.train.iter().map(|&index| &self.documents[index]));
        let mut candidates =
            reader.candidates_with(&Input::of(&self.documents, graphs)?, &words)?;
        let (coverage, default) =
            (Coverage::of(&self.documents, &candidates), self.ours(reader, &candidates, words)?);
        candidates.iter_mut().for_each(|found| found.retain(|it| it.origin == Origin::Graph));
        let thesis_coverage = Coverage::of(&self.documents, &candidates);
        let vectors = self.vectors.load(reader.encoder(), &self.vocabulary(&candidates))?;
        Ok(Report { coverage, thesis_coverage, default, ..self.of_thesis(&candidates, &vectors)? })
    }

    /// The default pipeline in setting D.
    fn ours(
        &self,
        reader: &Arc<Reader>,
        candidates: &[Vec<Candidate>],
        words: Learned,
    ) -> Result<Vec<Row>> {
        let Split { seen, train, .. } = &self.split;
        let documents = train.iter().map(|&index| self.documents[index].clone()).collect();
        let hidden = Corpus { documents, ..Corpus::default() }
            .keep_types(|it| seen.iter().any(|kind| kind == it));
        let extractor = Extractor::new(reader.clone(), self.types.clone(), Options::default())?;
        let filter = extractor.train_on(
            hidden.documents.iter().zip(train.iter().map(|&index| &candidates[index])),
            words,
        )?;
        let extractor = extractor.with_filter(filter)?;
        let answer = |&index: &usize| {
            let events = extractor.events(&candidates[index], false)?;
            Ok(events.into_iter().map(|event| (event.span, kinds(event.ranking))).collect())
        };
        let row = |part| {
            let answers = self.indices(part).iter().map(answer).collect::<Result<_>>()?;
            Ok(self.row(Some(Setting::D), part, &answers))
        };
        [Part::Dev, Part::Test].into_iter().map(row).collect()
    }

    fn of_thesis(&self, candidates: &[Vec<Candidate>], vectors: &WordVectors) -> Result<Report> {
        let (Split { seen, train, dev, test }, similarity) = (&self.split, self.similarity);
        let roles = || self.types.iter().flat_map(|kind| &kind.roles);
        let replaced = roles().filter(|role| self.synonyms.contains_key(*role)).count();
        let mut report = Report {
            seen: seen.clone(),
            sizes: [train.len(), dev.len(), test.len()],
            replaced_roles: [replaced, roles().count()],
            similarity,
            ..Report::default()
        };
        let baseline =
            Ranker::baseline(train.iter().map(|&i| &self.documents[i]), vectors, similarity);
        for part in [Part::Dev, Part::Test] {
            let answers = self.answer(part, candidates, |it| Ok(kinds(baseline.rank(it))))?;
            report.structures.push(self.row(None, part, &answers));
        }
        for setting in Setting::ALL {
            self.run_setting(setting, candidates, vectors, &mut report)?;
        }
        for table in [&mut report.structures, &mut report.synonyms, &mut report.names] {
            table.sort_by_key(|row| row.part == Part::Test);
        }
        Ok(report)
    }

    fn run_setting(
        &self,
        setting: Setting,
        candidates: &[Vec<Candidate>],
        vectors: &WordVectors,
        report: &mut Report,
    ) -> Result<()> {
        let seen = &self.split.seen[..setting.seen()];
        let is_seen = |name: &str| seen.iter().any(|kind| kind == name);
        let mut samples = Vec::new();
        for &index in &self.split.train {
            let get_seen = |name| is_seen(name).then_some(name);
            let labelled = label_candidates(&self.documents[index], &candidates[index], get_seen);
            samples
                .extend(labelled.into_iter().map(|(candidate, label)| (sparse(candidate), label)));
        }
        let filter = Trainer::default().fit(&samples)?;
        let reworded = self.reworded();
        for (types, method, table) in [
            (&self.types, Method::Structures, &mut report.structures),
            (&reworded, Method::Structures, &mut report.synonyms),
            (&self.types, Method::Names, &mut report.names),
        ] {
            let unseen = types.iter().filter(|kind| !is_seen(&kind.name));
            let ranker = Ranker::new(unseen, vectors, method, self.similarity);
            for part in [Part::Dev, Part::Test] {
                let answers = self.answer(part, candidates, |candidate| {
                    Ok(kinds(Route::of(&filter, candidate, &[])?.ranking(candidate, &ranker)))
                })?;
                table.push(self.row(Some(setting), part, &answers));
                if (setting, method) == (Setting::D, Method::Names) {
                    let (vetting, by_type) = self.breakdown(part, candidates, &answers);
                    report.vetting.push(vetting);
                    report.by_type = by_type;
                }
            }
        }
        Ok(())
    }

    fn reworded(&self) -> Vec<TypeSpec> {
        let reword = |role: &String| self.synonyms.get(role).unwrap_or(role).clone();
        let roles = |kind: &TypeSpec| kind.roles.iter().map(reword).collect();
        self.types.iter().map(|kind| TypeSpec { roles: roles(kind), ..kind.clone() }).collect()
    }

    fn indices(&self, part: Part) -> &[usize] {
        if part == Part::Dev { &self.split.dev } else { &self.split.test }
    }

    fn answer(
        &self,
        part: Part,
        candidates: &[Vec<Candidate>],
        rank: impl Fn(&Candidate) -> Result<Vec<String>>,
    ) -> Result<Answers> {
        let document = |&index: &usize| {
            let ranked = candidates[index].iter().map(|it| Ok((it.span, rank(it)?)));
            ranked.filter(|it| !it.as_ref().is_ok_and(|(_, kinds)| kinds.is_empty())).collect()
        };
        self.indices(part).iter().map(document).collect()
    }

    /// The distinct gold spans and types of a document.
    fn gold(&self, index: usize) -> BTreeSet<(ByteSpan, &str)> {
        let events = self.documents[index].events.iter();
        events.filter_map(|event| Some((event.span, event.class()?))).collect()
    }

    fn row(&self, setting: Option<Setting>, part: Part, answers: &Answers) -> Row {
        let (mut scorer, mut ranks) = (Scorer::default(), Vec::new());
        for (&index, answers) in self.indices(part).iter().zip(answers) {
            let best = answers.iter().map(|(&span, kinds)| Event::new(&kinds[0], span));
            scorer.add(&self.documents[index].events, &best.collect::<Vec<_>>());
            let rank = |(span, kind)| answers.get(&span)?.iter().position(|name| name == kind);
            ranks.extend(self.gold(index).into_iter().map(rank));
        }
        let within =
            |k| percent(ranks.iter().flatten().filter(|&&rank| rank < k).count(), ranks.len());
        Row { setting, part, hits: [1, 3, 5].map(within), scores: scorer.micro().scores() }
    }

    fn breakdown(
        &self,
        part: Part,
        candidates: &[Vec<Candidate>],
        answers: &Answers,
    ) -> (Vetting, Vec<TypeRow>) {
        let mut all =
            Vetting { part, candidates: 0, vetted: 0, events: 0, covered: 0, retained: 0 };
        let mut by_type: BTreeMap<&str, TypeRow> = BTreeMap::new();
        for (&index, answers) in self.indices(part).iter().zip(answers) {
            all.candidates += candidates[index].len();
            all.vetted += answers.len();
            for (span, kind) in self.gold(index) {
                let place = candidates[index].binary_search_by_key(&span, |it| it.span);
                let covered = usize::from(place.is_ok());
                all.events += 1;
                all.covered += covered;
                all.retained += usize::from(answers.contains_key(&span));
                let row = by_type.entry(kind).or_default();
                row.name = kind.to_owned();
                row.total += 1;
                row.covered += covered;
                row.correct += usize::from(answers.get(&span).is_some_and(|it| it[0] == kind));
            }
        }
        (all, by_type.into_values().collect())
    }
}

fn kinds(ranking: Vec<Ranked>) -> Vec<String> {
    ranking.into_iter().map(|rank| rank.kind).collect()
}
