//! The shipped parser on its encoder.

use std::sync::LazyLock;

use mbert_encoder::ModelFiles;
use zeroshot_ee::parser::train::Treebank;
use zeroshot_ee::parser::{ENCODER, Parser};

use crate::data;
use crate::parser::assert_always_valid;

static PARSER: LazyLock<Parser> =
    LazyLock::new(|| Parser::load(&ModelFiles::from_hub(ENCODER, |_| {}).unwrap()).unwrap());

#[test]
#[ignore = "downloads LaBSE"]
fn real_sentences_get_their_relations() {
    let cases = [
        (
            "Rebels took over the port on Friday.",
            "take-over-12 ARG0 rebel,take-over-12 ARG1 port,date-entity weekday friday",
        ),
        (
            "The mayor was arrested by police in Lima.",
            "arrest-01 ARG0 police,arrest-01 ARG1 mayor,name op1 \"Lima\"",
        ),
        (
            "She can't leave because the road is closed.",
            "possible-01 polarity -,possible-01 ARG1 leave-11,cause-01 ARG1 leave-11",
        ),
        (
            "The attack by rebels killed 12 soldiers and a cook.",
            "attack-01 ARG0 rebel,kill-01 ARG0 attack-01,kill-01 ARG1 and,soldier quant 12",
        ),
        (
            "They made a decision to sell it for $3 million.",
            "decide-01 ARG0 they,sell-01 ARG1 it,monetary-quantity quant 3000000",
        ),
        (
            "He waited for two hours on 3 May 2020.",
            "wait-01 duration temporal-quantity,temporal-quantity unit hour,date-entity month 5,date-entity day 3",
        ),
        (
            "This ship is bigger than my house.",
            "have-degree-91 ARG1 ship,have-degree-91 ARG4 house,house poss i",
        ),
        ("Where did your brother go?", "have-rel-role-91 ARG1 you,have-rel-role-91 ARG2 brother"),
        ("But the water is very cold.", "contrast-01 ARG2 cold-01,cold-01 degree very"),
        ("Police arrested two thousand five hundred students.", "student quant 2500"),
        (
            "The fire killed three hundred and twenty-five sheep.",
            "kill-01 ARG1 sheep,sheep quant 325",
        ),
        ("She bought two dozen eggs.", "egg quant 24"),
        ("He won the twenty-first race.", "ordinal-entity value 21"),
        ("POLICE ARRESTED THE MAYOR.", "arrest-01 ARG0 police,arrest-01 ARG1 mayor"),
        ("Open the door!", "open-01 mode imperative,open-01 ARG0 you"),
    ];
    for ((_, expected), parse) in cases.iter().zip(PARSER.parse(&cases.map(|case| case.0)).unwrap())
    {
        let (graph, concept) = (&parse.graph, |node: usize| &parse.graph.nodes()[node].concept);
        let relations = (0..graph.nodes().len()).flat_map(|node| graph.relations(node));
        let found: Vec<String> = relations
            .map(|r| format!("{} {} {}", concept(r.source), r.role, concept(r.target)))
            .collect();
        for relation in expected.split(',') {
            assert!(found.contains(&relation.to_owned()), "no {relation} in\n{graph}");
        }
    }
}

#[test]
#[ignore = "downloads LaBSE"]
fn real_parser_gives_a_valid_graph_for_any_text() {
    assert_always_valid(&PARSER, 200);
}

#[test]
#[ignore = "downloads LaBSE, and needs AMR_DATA"]
fn slow_benchmark_treebank_arguments_reach_the_target() {
    let treebank = Treebank::read(
        data("ud-ewt/ud-ewt-sources.tar.gz"),
        data("propbank-ewt/propbank-ewt-skel.tar.gz"),
    );
    let scores = PARSER.evaluate(&treebank.unwrap().test).unwrap();
    println!("{scores:.1?}");
    assert!(scores.arguments.min(scores.arguments_without_copula) >= 75.0);
}
