//! all-MiniLM-L6-v2 on the CPU: BERT, then the mean over the tokens, scaled to length one.

use candle_core::{Device, Tensor};
use candle_nn::VarBuilder;
use candle_transformers::models::bert::{BertModel, DTYPE};
use tokenizers::{Tokenizer, TruncationParams};
use vocab::{Digest, plain_line};

use super::{Embed, Weights};
use crate::Error;

/// What the model's authors cut their input to.
const MOST_TOKENS: usize = 256;

struct MiniLm {
    bert: BertModel,
    tokenizer: Tokenizer,
    digest: Digest,
}

pub(super) fn embedder(weights: Weights) -> Result<Box<dyn Embed>, Error> {
    let Weights { files: [config, tokenizer, tensors], digest } = weights;
    let config = serde_json::from_slice(&config).map_err(unusable)?;
    let mut tokenizer = Tokenizer::from_bytes(tokenizer).map_err(unusable)?;
    let truncation = TruncationParams { max_length: MOST_TOKENS, ..TruncationParams::default() };
    // Padding would count towards the mean.
    tokenizer.with_padding(None).with_truncation(Some(truncation)).map_err(unusable)?;
    let bert = VarBuilder::from_buffered_safetensors(tensors, DTYPE, &Device::Cpu)
        .and_then(|tensors| BertModel::load(tensors, &config))
        .map_err(unusable)?;
    Ok(Box::new(MiniLm { bert, tokenizer, digest }))
}

impl MiniLm {
    fn pooled(&self, tokens: &[u32]) -> candle_core::Result<Vec<f32>> {
        let tokens = Tensor::new(tokens, &Device::Cpu)?.unsqueeze(0)?;
        let mean = self.bert.forward(&tokens, &tokens.zeros_like()?, None)?.squeeze(0)?.mean(0)?;
        mean.broadcast_div(&mean.sqr()?.sum_all()?.sqrt()?)?.to_vec1()
    }
}

impl Embed for MiniLm {
    fn digest(&self) -> Digest {
        self.digest
    }

    fn embed(&self, text: &str) -> Result<Vec<f32>, Error> {
        let encoding = self.tokenizer.encode(text, true).map_err(unusable)?;
        self.pooled(encoding.get_ids()).map_err(unusable)
    }
}

fn unusable(error: impl std::fmt::Display) -> Error {
    Error::Embedding(plain_line(&error.to_string()))
}
