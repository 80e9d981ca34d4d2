//! The hub's address, cache and token, from the variables that Python's `huggingface_hub` reads.

use std::path::{Path, PathBuf};
use std::time::Duration;

use file_kit::download::DEFAULT_TIMEOUT;

use crate::{Error, Result};

/// A connection to the Hugging Face Hub, or to a mirror of it.
#[derive(Clone)]
#[non_exhaustive]
pub struct Hub {
    /// The base URL: `HF_ENDPOINT`.
    pub endpoint: String,
    /// `HF_HUB_CACHE`, or `hub` under `HF_HOME`.
    pub cache_directory: PathBuf,
    /// `HF_TOKEN`, or the token that `hf auth login` stored. It is sent to `endpoint` only.
    pub token: Option<String>,
    /// Forbids all requests: `HF_HUB_OFFLINE`.
    pub is_offline: bool,
    /// The longest wait for a connection or for more bytes: `HF_HUB_DOWNLOAD_TIMEOUT`, in seconds.
    pub timeout: Duration,
}

/// Leaves out the token.
impl std::fmt::Debug for Hub {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter
            .debug_struct("Hub")
            .field("endpoint", &self.endpoint)
            .field("cache_directory", &self.cache_directory)
            .finish_non_exhaustive()
    }
}

impl Hub {
    /// The public hub with no token, cached in `cache_directory`. It reads no variable.
    pub fn new(cache_directory: impl Into<PathBuf>) -> Self {
        Self {
            endpoint: "https://huggingface.co".into(),
            cache_directory: cache_directory.into(),
            token: None,
            is_offline: false,
            timeout: DEFAULT_TIMEOUT,
        }
    }

    /// The settings of this process's environment variables.
    pub fn from_env() -> Result<Self> {
        Self::from_variables(|name| std::env::var(name).ok(), dirs::home_dir().as_deref())
    }

    fn from_variables(
        lookup: impl Fn(&str) -> Option<String>,
        home: Option<&Path>,
    ) -> Result<Self> {
        let get_text = |name: &str| lookup(name).filter(|value| !value.trim().is_empty());
        let get_path = |name: &str| {
            let path = PathBuf::from(get_text(name)?);
            let expanded =
                home.zip(path.strip_prefix("~").ok()).map(|(home, rest)| home.join(rest));
            Some(expanded.unwrap_or(path))
        };
        let is_true = |value: String| ["1", "ON", "YES", "TRUE"].contains(&&*value.to_uppercase());

        let user_cache = get_path("XDG_CACHE_HOME").or(home.map(|home| home.join(".cache")));
        let hf_home = get_path("HF_HOME").or(user_cache.map(|cache| cache.join("huggingface")));
        let get_default_path = |name: &str| Some(hf_home.as_ref()?.join(name));
        let cache_directory =
            get_path("HF_HUB_CACHE").or_else(|| get_path("HUGGINGFACE_HUB_CACHE"));
        let defaults =
            Self::new(cache_directory.or(get_default_path("hub")).ok_or(Error::NoCacheDirectory)?);

        let read_token_file = || {
            std::fs::read_to_string(get_path("HF_TOKEN_PATH").or(get_default_path("token"))?).ok()
        };
        let token = get_text("HF_TOKEN").or_else(|| get_text("HUGGING_FACE_HUB_TOKEN"));
        let token = token.or_else(read_token_file).map(|token| token.trim().to_owned());
        let is_token_disabled = get_text("HF_HUB_DISABLE_IMPLICIT_TOKEN").is_some_and(is_true);
        let offline = get_text("HF_HUB_OFFLINE").or_else(|| get_text("TRANSFORMERS_OFFLINE"));
        let seconds = get_text("HF_HUB_DOWNLOAD_TIMEOUT").and_then(|value| value.parse().ok());
        Ok(Self {
            endpoint: get_text("HF_ENDPOINT").unwrap_or(defaults.endpoint),
            token: token.filter(|token| !token.is_empty() && !is_token_disabled),
            is_offline: offline.is_some_and(is_true),
            timeout: seconds
                .filter(|&seconds| seconds > 0)
                .map_or(defaults.timeout, Duration::from_secs),
            cache_directory: defaults.cache_directory,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `variables` is `NAME=value` pairs, separated by spaces.
    fn create_hub(variables: &str, home: &Path) -> Hub {
        let lookup = |name: &str| {
            let mut pairs = variables.split(' ').filter_map(|pair| pair.split_once('='));
            pairs.find(|pair| pair.0 == name).map(|pair| pair.1.to_owned())
        };
        Hub::from_variables(lookup, Some(home)).unwrap()
    }

    #[test]
    fn the_cache_directory_follows_pythons_precedence() {
        for (variables, expected) in [
            ("HF_HOME=", "/home/.cache/huggingface/hub"),
            ("XDG_CACHE_HOME=/x", "/x/huggingface/hub"),
            ("XDG_CACHE_HOME=/x HF_HOME=~/hf", "/home/hf/hub"),
            ("HF_HOME=/hf HUGGINGFACE_HUB_CACHE=/old", "/old"),
            ("HF_HOME=/hf HUGGINGFACE_HUB_CACHE=/old HF_HUB_CACHE=/new", "/new"),
        ] {
            // With a token in the variables, no token file is read.
            let hub = create_hub(&format!("{variables} HF_TOKEN=unused"), Path::new("/home"));
            assert_eq!(hub.cache_directory, Path::new(expected));
        }
        assert!(Hub::from_variables(|_| None, None).is_err());
    }

    #[test]
    fn the_token_comes_from_a_variable_or_the_token_file() {
        let home = tempfile::tempdir().unwrap();
        std::fs::write(home.path().join("token"), "stored\r\n").unwrap();
        for (variables, expected) in [
            ("", None),
            ("HF_HOME=~", Some("stored")),
            ("HF_TOKEN_PATH=~/token HF_TOKEN=", Some("stored")),
            ("HF_HOME=~ HUGGING_FACE_HUB_TOKEN=old", Some("old")),
            ("HF_HOME=~ HUGGING_FACE_HUB_TOKEN=old HF_TOKEN=new", Some("new")),
            ("HF_TOKEN=new HF_HUB_DISABLE_IMPLICIT_TOKEN=1", None),
        ] {
            assert_eq!(
                create_hub(variables, home.path()).token.as_deref(),
                expected,
                "{variables}"
            );
        }
        assert!(!format!("{:?}", create_hub("HF_HOME=~", home.path())).contains("stored"));
    }

    #[test]
    fn the_endpoint_timeout_and_offline_mode_are_read() {
        let home = tempfile::tempdir().unwrap();
        let variables = "HF_ENDPOINT=http://mirror HF_HUB_OFFLINE=yes HF_HUB_DOWNLOAD_TIMEOUT=7";
        let hub = create_hub(variables, home.path());
        assert_eq!(
            (&*hub.endpoint, hub.is_offline, hub.timeout.as_secs()),
            ("http://mirror", true, 7)
        );
        assert!(create_hub("TRANSFORMERS_OFFLINE=1", home.path()).is_offline);
        assert!(!create_hub("HF_HUB_OFFLINE=0", home.path()).is_offline);
    }
}
