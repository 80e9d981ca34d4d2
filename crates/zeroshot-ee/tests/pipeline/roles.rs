//! Arguments and ontologies.

use std::sync::{Arc, mpsc};
use std::time::Duration;

use event_corpus::Argument;
use zeroshot_ee::Input;
use zeroshot_ee::roles::{Matching, RoleFinder, Trigger, read_ontology, types_of};

use crate::common::{Result, graph, reader, refused, sentence, span};

#[test]
fn arguments_are_whole_phrases_with_their_roles() -> Result {
    let text = "Angry rebels attacked the port yesterday";
    let penman = "(a / attack-01~e.2 :ARG0 (r / rebel~e.1 :mod (n / angry~e.0)) \
                  :ARG1 (p / port~e.4) :time (y / yesterday~e.5) :polarity -)";
    let (graph, roles) = (graph(text, penman), ["Time", "Theme", "Attacker"].map(String::from));
    let (input, trigger) = (Input { graph: Some(&graph), ..text.into() }, span(text, "attacked"));
    let finder = RoleFinder::new(reader(), Matching::Transport)?;
    let triggers =
        [Trigger { span: trigger, roles: &roles }, Trigger { span: trigger, roles: &[] }];
    let found = finder.arguments(input.clone(), &triggers)?;
    let named: Vec<_> = found[0].iter().map(|it| (&*it.role, &text[it.span.range()])).collect();
    assert_eq!(named, [("Attacker", "Angry rebels"), ("Theme", "port"), ("Time", "yesterday")]);
    assert!(found[1].is_empty());
    refused(finder.arguments(input, &[Trigger { span: (0..99).into(), roles: &roles }]), "0..99");
    Ok(())
}

#[test]
fn roles_are_scored_against_the_gold_arguments() -> Result {
    let (mut document, graph) = sentence("rebels", "attack", Some("Attack"));
    let argument =
        |role: &str, part| Argument { role: role.into(), span: span(&document.text, part) };
    let right = vec![argument("Attacker", "rebels"), argument("Theme", "us")];
    let wrong = vec![argument("Attacker", "us"), argument("Theme", "rebels")];
    let finder = RoleFinder::new(reader(), Matching::Transport)?;
    for (arguments, expected) in [(right, 100.0), (wrong, 0.0)] {
        document.events[0].arguments = arguments;
        let documents = std::slice::from_ref(&document);
        let report = finder.score(documents, std::slice::from_ref(&graph), &types_of(documents))?;
        assert_eq!((report.arguments, report.chance), (2, 50.0));
        assert_eq!((report.transport.accuracy, report.transport.found.f1), (expected, expected));
    }
    Ok(())
}

#[test]
fn ontologies_give_names_and_roles_and_no_descriptions() -> Result {
    let folder = tempfile::tempdir()?;
    let read = |text: &str| {
        std::fs::write(folder.path().join("o.json"), text).unwrap();
        read_ontology(folder.path().join("o.json"))
    };
    for text in [
        r#"{"Baking": {"description": "Heat.", "arguments": {"Cook": {"is_core": true}, "Food": {}}}}"#,
        "\u{FEFF}{\"Baking\": {\"template\": \"\",\r\n\"roles\": [\"Cook\", \"Food\"]}}",
        r#"{"types": [{"name": "Baking", "roles": ["Cook", "Food"]}]}"#,
    ] {
        let kind = read(text)?.remove(0);
        assert_eq!(
            (&*kind.name, kind.roles.join(" "), kind.description),
            ("Baking", "Cook Food".into(), None)
        );
    }
    refused(read(r#"{"Baking": {"roles": 3}}"#), "a list of roles");
    refused(read(r#"{"Baking": {"roles": []},}"#), "this is not JSON");
    refused(read("{\n\"types\": ["), "o.json, line 2");
    Ok(())
}

#[test]
fn one_finder_serves_the_tasks_of_a_rayon_pool() -> Result {
    const TASK_COUNT: usize = 64;
    let finder = Arc::new(RoleFinder::new(reader(), Matching::Independent)?);
    let pool = rayon::ThreadPoolBuilder::new().num_threads(4).build()?;
    let (sender, receiver) = mpsc::channel();
    for task in 0..TASK_COUNT {
        let (finder, sender) = (finder.clone(), sender.clone());
        pool.spawn(move || {
            // New roles for several batches, so that a thread waits in the encoder and takes a task.
            let roles: Vec<String> = (0..200).map(|role| format!("r{task} {role}")).collect();
            let (document, graph) = sentence("rebels", "attack", None);
            let input = Input { graph: graph.as_ref(), ..document.text.as_str().into() };
            let trigger = Trigger { span: span(&document.text, "attack"), roles: &roles };
            sender.send(finder.arguments(input, &[trigger]).unwrap()[0].len()).unwrap();
        });
    }
    for _ in 0..TASK_COUNT {
        // The timeout only turns a deadlock into a failure.
        assert_eq!(receiver.recv_timeout(Duration::from_secs(120))?, 2);
    }
    Ok(())
}
