//! Graphs, lexicons, the parser, MaxEnt, word vectors and the extractor.

use std::cell::LazyCell;
use std::sync::Arc;

use anyhow::{Ok, Result};
use rand::RngExt;
use train_kit::generator;
use zeroshot_ee::amr::{self, Graph};
use zeroshot_ee::lexicon::Lexicon;
use zeroshot_ee::maxent::{Features, Trainer};
use zeroshot_ee::parser::{self, Parser};
use zeroshot_ee::thesis::Ranking;
use zeroshot_ee::vectors::WordVectors;
use zeroshot_ee::{Check, Extractor, Input, Options, Reader};

use crate::inputs::{self, Form, Place};
use crate::table::{Table, Time, time};

pub fn rows(table: &mut Table, place: &Place) -> Result<()> {
    [graph_files, other_files, maxent, pipeline].iter().try_for_each(|rows| rows(table, place))
}

fn graphs(text: &str) -> Result<Vec<Graph>> {
    Ok(amr::parse("graphs", text).into_iter().collect::<Result<_, _>>()?)
}

fn graph_files(table: &mut Table, _: &Place) -> Result<()> {
    let lexicon = Lexicon::shipped()?;
    for form in [Form::Lines, Form::OneDocument] {
        table.row(&form.name("Read PENMAN"), 1000, "sentences", &|n| {
            let text = form.penman(n);
            time(|| graphs(&text))
        })?;
        table.row(&form.name("Write PENMAN"), 1000, "sentences", &|n| {
            let graphs = graphs(&form.penman(n))?;
            time(|| Ok(String::from_iter(graphs.iter().map(Graph::to_string))))
        })?;
        table.row(&form.name("Align"), 500, "sentences", &|n| {
            let graphs = graphs(&form.penman(n))?;
            time(|| Ok(graphs.clone().iter_mut().map(|graph| graph.align(&lexicon)).count()))
        })?;
    }
    Ok(())
}

fn other_files(table: &mut Table, place: &Place) -> Result<()> {
    table.fixed("Load the shipped rolesets", &|| time(Lexicon::shipped))?;
    let xml = |n, element: &dyn Fn(usize) -> String| {
        place.write("a.xml", format!("<all>{}</all>", String::from_iter((0..n).map(element))))
    };
    table.row("Read PropBank", 5000, "rolesets", &|n| {
        let inner = |i| format!("<alias pos='v'>w{i}</alias><role n='0' descr='agent'/>");
        let path = xml(n, &|i| format!("<roleset id='w{i}.01'>{}</roleset>\n", inner(i)))?;
        time(|| Lexicon::from_propbank(&path))
    })?;
    table.row("Read FrameNet", 10_000, "units", &|n| {
        let path = xml(n, &|i| format!("<lu name='w{i}.v' frameName='F'/>\n"))?;
        time(|| Lexicon::default().with_framenet(&path))
    })?;
    for (job, binary) in [("Read word vectors, text", false), ("Read word vectors, binary", true)] {
        table.row(job, 10_000, "words", &|n| {
            let mut values = generator(0, "vectors", 0).random_iter::<f32>();
            let number = |it: f32| match binary {
                true => it.to_le_bytes().to_vec(),
                false => format!(" {it:.4}").into_bytes(),
            };
            let rows = [(); 97].map(|()| Vec::from_iter(values.by_ref().take(50).flat_map(number)));
            let word = |i| format!("\nw{i}{}", if binary { " " } else { "" }).into_bytes();
            let lines = (0..n).flat_map(|i| [word(i), rows[i % rows.len()].clone()]);
            let path = place.write(
                "vectors",
                [format!("{n} 50").into(), Vec::from_iter(lines).concat()].concat(),
            )?;
            time(|| WordVectors::read(&path, |word| word.ends_with('0')))
        })?;
    }
    Ok(())
}

fn maxent(table: &mut Table, _: &Place) -> Result<()> {
    let fit = |count: usize, labels: usize| -> Result<Time> {
        let rng = &mut generator(0, "maxent", 0);
        let sample = |index: usize| {
            let named = (0..8).map(|_| format!("f{}", rng.random_range(0..count / 2))).collect();
            let vector = rng.random_iter().take(32).collect();
            (Features { vector, ..named }, (index % labels).to_string())
        };
        let samples = Vec::from_iter((0..count).map(sample));
        time(|| Trainer { max_iterations: 20, ..Trainer::default() }.fit(&samples))
    };
    table.row("Fit MaxEnt, 20 iterations", 2000, "samples", &|n| fit(n, 12))?;
    table.row_at("Fit MaxEnt, many labels", [2, 12], "labels", 10.0, &|n| fit(2000, n))
}

fn pipeline(table: &mut Table, place: &Place) -> Result<()> {
    let options = || parser::Options { weights: Some(place.parser.clone()), ..Default::default() };
    let parser = LazyCell::new(|| Parser::load_with(&place.model, &options()).unwrap());
    let reader = LazyCell::new(|| {
        let options = parser::Options { vectors: Some(3), ..options() };
        Arc::new(Reader::with_parser(&place.model, &options).unwrap())
    });
    let extractor = |types, thesis| {
        let options = Options { thesis, threshold: 0.0, ..Options::default() };
        Extractor::new(reader.clone(), inputs::types(types, 0), options)
    };
    let extract = |types, thesis, texts: Vec<String>| -> Result<Time> {
        let extractor = extractor(types, thesis)?;
        let inputs = Vec::from_iter(texts.iter().map(|text| Input::from(&**text)));
        time(|| extractor.extract(&inputs))
    };
    for form in [Form::Lines, Form::OneDocument, Form::OneSentence] {
        table.row(&form.name("Parse"), 50, "sentences", &|n| {
            let (parser, texts) = (&*parser, form.texts(n));
            time(|| parser.parse(&texts))
        })?;
        table.row(&form.name("Extract"), 50, "sentences", &|n| extract(20, None, form.texts(n)))?;
    }
    table.row("Extract, many types", 300, "types", &|n| extract(n, None, Form::Lines.texts(50)))?;
    table.row("Extract as the thesis does", 50, "sentences", &|n| {
        extract(20, Some(Ranking::default()), Form::Lines.texts(n))
    })?;
    let plain = LazyCell::new(|| Arc::new(Reader::without_parser(&place.model).unwrap()));
    for form in [Form::Lines, Form::OneDocument] {
        let prepare = |n| {
            let options = Options { threshold: 0.0, ..Options::default() };
            let extractor = Extractor::new(plain.clone(), inputs::types(4, 0), options)?;
            let graphs = Vec::from_iter(graphs(&form.penman(n))?.into_iter().map(Some));
            Ok((extractor, form.documents(n), graphs))
        };
        table.row(&form.name("Extract from graphs"), 300, "sentences", &|n| {
            let (extractor, documents, graphs) = prepare(n)?;
            time(|| extractor.extract(&Input::of(&documents, &graphs)?))
        })?;
        table.row(&form.name("Train a filter"), 300, "sentences", &|n| {
            let (extractor, documents, graphs) = prepare(n)?;
            time(|| extractor.train(&documents, &graphs))
        })?;
    }
    table.row_at("Check types, every pair", [10, 100], "types", 100.0, &|n| {
        let (reader, types) = (&*plain, inputs::types(n, 0));
        time(|| Check::new(reader, &types))
    })
}
