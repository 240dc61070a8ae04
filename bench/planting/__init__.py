"""Real runs with a typed rule, in OpenAI's or Anthropic's APIs, and the faults that are planted into them."""
