//! Fitting spaces, and placing names.

use candle_core::{Device, Tensor};
use event_corpus::types::TypeSpec;
use mbert_encoder::{Encoder, Layer, tiny};
use rand::RngExt;
use type_names::math::dot;
use type_names::{Error, Space, lessons};

type Result = std::result::Result<(), Box<dyn std::error::Error>>;

#[test]
fn a_space_ignores_what_varies_within_concepts() -> Result {
    // The concept shows faintly on the first axis, and the second is loud noise.
    let mut rng = train_kit::generator(0, "test", 0);
    let concepts: Vec<usize> = (0..400).map(|row| row % 2).collect();
    let mut noise = |size: f32| rng.random_range(-size..size);
    let rows =
        concepts.iter().map(|&it| vec![5.0 + it as f32 + noise(0.1), noise(2.0), noise(0.1)]);
    let space = Space::fit(&Tensor::new(rows.collect::<Vec<_>>(), &Device::Cpu)?, &concepts)?;
    let probes = Tensor::new(&[[5f32, 0.8, 0.], [5., -0.8, 0.], [6., 0.8, 0.]], &Device::Cpu)?;
    let placed = space.place(&probes)?;
    assert!(dot(&placed[0], &placed[1]) > 0.3 && dot(&placed[0], &placed[2]) < -0.3);
    assert!(matches!(Space::fit(&probes, &[0, 0, 0]), Err(Error::Fit { .. })));
    Ok(())
}

#[test]
fn any_encoder_gets_a_space_in_which_spellings_of_a_name_agree() -> Result {
    let folder = tempfile::tempdir()?;
    let files = tiny::write(folder.path(), "arrest jail justice detain", 0)?;
    let encoder = Encoder::load(&files, Layer::Last)?;
    let space = Space::for_encoder(&encoder, &files.id(Layer::Last)?)?;
    let keyed = TypeSpec { keywords: vec!["detain".into()], ..TypeSpec::new("T1") };
    let specs = [TypeSpec::new("Justice:Arrest-Jail"), TypeSpec::new("justice.ArrestJail"), keyed];
    let types = space.types(&encoder, &specs)?;
    assert!(dot(&types[0].centre(), &types[1].centre()) > 0.9999);
    let detain = &space.place(&encoder.encode(&[lessons::whole("detain")])?.vectors)?[0];
    assert!(types[2].similarity(detain) > types[0].similarity(detain) + 0.1);
    assert!(matches!(space.types(&encoder, &[TypeSpec::new("--")]), Err(Error::NoWords { .. })));
    Ok(())
}

#[test]
fn every_label_of_the_lessons_is_a_concept() -> Result {
    let concepts = lessons::concepts()?;
    for event in lessons::sentences()?.iter().flat_map(|sentence| &sentence.events) {
        assert!(concepts.iter().any(|concept| Some(&*concept.name) == event.class()), "{event:?}");
    }
    Ok(())
}
