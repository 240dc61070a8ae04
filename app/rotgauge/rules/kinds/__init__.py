"""The kinds of rule about the text of a reply. `rules/registry.py` lists them.

A reply gets the benefit of the doubt:

- A leading `<think>` block is ignored, and a format may have one code fence around it. YAML is recognised, not parsed.
- A language is kept if 60% of the prose is in it, by `py3langid`. A reply is `unchecked` if it has under 40 letters,
  mixes languages, is in a closely related one, or is a translation that was asked for.
- A start or an end ignores case, emphasis and punctuation. `<name>`, `{name}`, `[name]` and `...` stand for any text.
- A length is in characters, words, sentences, paragraphs, lines, bullets, items or sections. It is broken only if every
  sensible way of counting agrees. "About 200 words" allows 25% either way. JSON replies are not measured.
- "Be concise" is kept up to 150 words, and broken only above 1,000. "Be detailed" is never broken.
- Case and punctuation leave out code and URLs. Only the exact form of a word breaks a ban on it.
- A tool rule is tested only if the request offers that tool. A required call is looked for over the whole tool loop.
"""
