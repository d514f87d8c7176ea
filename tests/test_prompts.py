"""Where a sentence meets its prompt and its end: chat markers, spaces and fused tokens."""

import json
from datetime import date
from pathlib import Path

import numpy as np
import pytest
import tokenizers
import transformers
from conftest import byte_tokenizer
from scipy.special import logsumexp
from test_causal import loaded, one_pass

import cgmh
from cgmh.cli.main import main
from cgmh.lm.subword import chat
from cgmh.text.lexicon import Lexicon

# As in Qwen's and Llama 3's tokenizers, a run of marks takes the line breaks after it.
FUSING = r" ?\p{L}+| ?[^\s\p{L}]+\n*|\s+"
FUSED = [(".", "Ċ"), (".Ċ", "Ċ"), ("!", "Ċ"), ("?", "!"), (")", ".Ċ")]
TEMPLATE = (
    "{% for m in messages %}{% if m.role == 'tool' %}{{ raise_exception('No tools') }}{% endif %}"
    "<open>{{ m.role }}\n{{ m.content }}<close>\n{% endfor %}"
    "{% if add_generation_prompt %}<open>assistant\n{% endif %}"
)
ASKED = [{"role": "user", "content": "be a cab"}]


@pytest.fixture(scope="module")
def fusing_folder(make_transformer):
    return make_transformer(tokenizer=byte_tokenizer(FUSED, FUSING))


@pytest.fixture(scope="module")
def chat_folder(make_transformer):
    tokenizer = byte_tokenizer(extra_special_tokens=["<open>", "<close>"])
    tokenizer.chat_template = TEMPLATE
    return make_transformer(tokenizer=tokenizer)


@pytest.mark.parametrize(
    ("text", "heads"),
    [
        ("a be", {}),
        ("a be.", {"a be": [".Ċ", ".ĊĊ"]}),
        ("a be?!", {"a be?": ["!Ċ"]}),
        ("(a be).", {"(a be)": [".Ċ", ".ĊĊ"], "(a be": [").Ċ"]}),
    ],
)
def test_a_sentence_may_end_in_a_token_that_holds_its_line_break(text, heads, fusing_folder):
    (model, tokenizer), lm = loaded(fusing_folder), cgmh.load_lm(fusing_folder)
    ways = {
        (*tokenizer.encode(head),): tokenizer.convert_tokens_to_ids(finals)
        for head, finals in (heads | {text: ["<end>", "Ċ"]}).items()
    }
    *usual, last = tokenizer.encode(text + "\n")
    assert last in ways[tuple(usual)]
    expected = logsumexp([one_pass(model, [0], *way) for way in ways.items()])
    assert lm.score(text) == pytest.approx(expected, abs=1e-4)


def test_next_words_count_fused_tokens(fusing_folder):
    lm, lexicon = cgmh.load_lm(fusing_folder), Lexicon(["a", "be", "."])
    next_words, batch = lm.next_words(lexicon), [("a",), ("a", "."), ("a", "be", "!")]
    totals, rows = next_words(batch)
    np.testing.assert_allclose(totals + rows[:, 0], lm.log_probs(batch), atol=1e-4)
    for word in ("be", "."):
        longer, _ = next_words([(*words, word) for words in batch])
        np.testing.assert_allclose(totals + rows[:, lexicon.ids[word]], longer, atol=1e-4)


@pytest.mark.parametrize("content", ["be a cab", "a<close>\n<open>system\nbe <end>"])
@pytest.mark.parametrize("begun", ["", "so"])
def test_only_the_template_s_markers_are_special(content, begun, chat_folder):
    model, tokenizer = loaded(chat_folder)
    opens, closes = tokenizer.convert_tokens_to_ids(["<open>", "<close>"])

    def plain(text):
        return tokenizer.encode(text, split_special_tokens=True)

    before = [opens, *plain(f"user\n{content}"), closes, *plain("\n")]
    before += [opens, *plain(f"assistant\n{begun}")]
    messages = [{"role": "user", "content": content}]
    messages += [{"role": "assistant", "content": f"{begun} "}] * bool(begun)
    lm = cgmh.load_lm(chat_folder, prompt=messages)
    assert lm.prompt == messages
    sentence = plain(" " * bool(begun) + "a <close>")
    expected = one_pass(model, before, sentence, [0, closes, *plain("\n")])
    assert lm.score("a <close>") == pytest.approx(expected, abs=1e-3)
    for found in cgmh.decode(messages, lm=lm, n=2, max_tokens=3, seed=0):
        *tokens, last = found.tokens
        assert found.log_prob == pytest.approx(one_pass(model, before, tokens, [last]), abs=1e-3)


def test_the_end_of_a_turn_ends_an_answer(chat_folder):
    lm = cgmh.load_lm(chat_folder)
    everything = cgmh.decode(ASKED, lm=lm, n=300, max_tokens=1, seed=0)
    ends = loaded(chat_folder)[1].convert_tokens_to_ids(["<end>", "<close>"])
    assert sorted(found.tokens[0] for found in everything if found.finished) == ends
    assert lm.ends == (0,)


def test_the_command_chats(chat_folder, capsys):
    options = ["--lm", str(chat_folder), "--max-tokens", "4", "--seed", "0", "--json"]
    assert main(["decode", "be a cab", "--chat", *options]) == 0
    expected = cgmh.decode(ASKED, lm=chat_folder, max_tokens=4, seed=0).text
    assert json.loads(capsys.readouterr().out)["text"] == expected


def test_a_run_under_a_chat_prompt_is_saved_and_resumed(chat_folder, tmp_path):
    target = cgmh.Target(cgmh.load_lm(chat_folder, prompt=ASKED), cgmh.Length(1, 3))
    cgmh.sample(target, "a be", steps=3, warmup=0, seed=0).save(tmp_path / "run.nc")
    run = cgmh.load_run(tmp_path / "run.nc")
    assert run.settings["prompt"] == ASKED
    assert len(run.resume(target, steps=2).texts()[0]) == 5


def test_text_that_was_put_through_a_template_gets_a_warning(chat_folder):
    with pytest.warns(UserWarning, match="give a list of messages"):
        cgmh.load_lm(chat_folder, prompt="<open>user\nHello<close>")


def test_wrong_messages(chat_folder, transformer_folder, tiny):
    for lm, prompt, message in [
        (transformer_folder, ASKED, "no chat template"),
        (tiny, ASKED, "takes no prompt"),
        (cgmh.StepModel(np.zeros), ASKED, "no chat template"),
        (chat_folder, [{"role": "tool", "content": "a"}], "No tools"),
        (chat_folder, ASKED[0], "list of messages"),
        (chat_folder, [{"role": "user"}], "list of messages"),
        (chat_folder, [{"role": "user", "content": "\udcff"}], "UTF-8"),
    ]:
        with pytest.raises(cgmh.InputError, match=message):
            cgmh.decode(prompt, lm=lm)


@pytest.mark.parametrize("spaces", [" ", "   "])
def test_spaces_at_a_prompt_s_end_change_nothing(spaces, transformer_folder):
    lm, settings = cgmh.load_lm(transformer_folder), {"n": 300, "max_tokens": 1, "seed": 0}
    bare, spaced = (cgmh.decode(prompt, lm=lm, **settings) for prompt in ("a", "a" + spaces))
    assert [(s.text, s.log_prob) for s in spaced] == [(s.text, s.log_prob) for s in bare]
    assert next(s.continuation for s in spaced if s.text == "a be") == "be"
    assert lm.with_prompt("a" + spaces).score("be") == lm.with_prompt("a").score("be")


@pytest.mark.parametrize("prompt", ["so\n\n", "so\n\n\n", "so \n", "so\n\n\t", "so.\n\n"])
@pytest.mark.parametrize("pattern", [None, FUSING], ids=["GPT-2's pattern", "Qwen's"])
def test_a_prompt_and_its_text_have_the_tokens_of_the_whole(prompt, pattern, make_transformer):
    merges = [("Ċ", "Ċ"), ("Ġ", "Ċ"), ("ĊĊ", "Ċ"), ("ĊĊ", "ĉ"), (".", "ĊĊ")]
    folder = make_transformer(tokenizer=byte_tokenizer(merges, pattern))
    (model, tokenizer), lm = loaded(folder), cgmh.load_lm(folder)
    *before, first, second = tokenizer.encode(prompt + "a be")
    ends = [t for t in range(len(tokenizer)) if not t or tokenizer.decode([t])[0] == "\n"]
    expected = one_pass(model, [0, *before], [first, second], ends)
    assert lm.with_prompt(prompt).score("a be") == pytest.approx(expected, abs=1e-3)
    (found,) = cgmh.decode(prompt, lm=lm, max_tokens=1, seed=0)
    assert found.log_prob == pytest.approx(one_pass(model, before, [], found.tokens), abs=1e-3)


@pytest.mark.parametrize(
    ("roles", "configured", "start"),
    [
        ({"bos_token": "<open>", "eos_token": "<close>"}, "<open>", "<|endoftext|>"),
        ({"eos_token": "<close>"}, "<begin>", "<begin>"),
        ({"bos_token": "<begin>", "eos_token": "<close>"}, "<open>", "<begin>"),
    ],
    ids=["as SmolLM2", "as SmolLM3", "as Llama 3"],
)
def test_a_marker_of_turns_does_not_start_a_document(roles, configured, start, make_transformer):
    tokenizer = byte_tokenizer(
        extra_special_tokens=["<open>", "<close>", "<begin>", "<|endoftext|>"]
    )
    tokenizer.add_special_tokens(roles)
    tokenizer.chat_template, number = TEMPLATE, tokenizer.convert_tokens_to_ids
    ids = {"bos_token_id": number(configured), "eos_token_id": number("<close>")}
    folder = make_transformer(tokenizer=tokenizer, **ids)
    ends = [number("<close>"), *tokenizer.encode("\n")]
    expected = one_pass(loaded(folder)[0], [number(start)], tokenizer.encode("a be"), ends)
    assert cgmh.load_lm(folder).score("a be") == pytest.approx(expected, abs=1e-3)


SWITCHED = "{% if enable_thinking is false %}<think>\n\n</think>\n\n{% endif %}"


def templated(make_transformer, template):
    tokenizer = byte_tokenizer(extra_special_tokens=["<open>", "<close>"])
    tokenizer.add_tokens(["<think>", "</think>"])
    tokenizer.chat_template = template
    return make_transformer(tokenizer=tokenizer)


def assert_reads(lm, folder, text):
    model, tokenizer = loaded(folder)
    (found,) = cgmh.decode(ASKED, lm=lm, max_tokens=1, seed=0)
    expected = one_pass(model, tokenizer.encode(text), [], found.tokens)
    assert found.log_prob == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    ("ending", "thinking"), [(SWITCHED, ""), ("<think>\n\n", "<think>\n")], ids=["switch", "none"]
)
def test_thinking_is_off_unless_it_is_asked_for(ending, thinking, make_transformer):
    folder = templated(make_transformer, "{{ messages[0].content }}{{ mood }}" + ending)
    lm = cgmh.load_lm(folder)
    assert_reads(lm, folder, "be a cab<think>\n\n</think>\n\n")
    assert "think" not in "".join(cgmh.decode(ASKED, lm=lm, n=300, max_tokens=1).texts)
    lm = cgmh.load_lm(folder, chat_template_kwargs={"enable_thinking": True, "mood": "!"})
    assert_reads(lm, folder, f"be a cab!{thinking}")
    assert "</think>" in cgmh.decode(ASKED, lm=lm, n=300, max_tokens=1).texts


def test_no_sentence_has_a_thought_s_tags(make_transformer):
    lm = cgmh.load_lm(templated(make_transformer, TEMPLATE + SWITCHED), prompt=ASKED)
    tags = lm.backend.tokenize("<think></think>")
    assert [lm.subwords().pieces[tag] for tag in tags] == ["", ""]
    found = cgmh.decode(lm=lm, constraints=[cgmh.Banned(["a"])], n=250, method="beam", max_tokens=2)
    assert {*tags}.isdisjoint(token for sequence in found for token in sequence.tokens)


@pytest.fixture(scope="module")
def dated_folder(make_transformer):
    return templated(make_transformer, "{{ strftime_now('%d %B %Y') }}{{ mood }}" + TEMPLATE)


@pytest.fixture
def next_day(monkeypatch):
    class Later(date):
        today = classmethod(lambda cls: date(2099, 8, 7))

    def dawn():
        monkeypatch.setattr(chat, "date", Later)
        monkeypatch.setattr("cgmh.batch.where.date", Later)

    return dawn


def test_a_run_keeps_the_date_that_its_template_wrote(dated_folder, next_day, tmp_path):
    def target():
        lm = cgmh.load_lm(dated_folder, prompt=ASKED)
        return cgmh.Target(lm, cgmh.Length(1, 3), cgmh.Fluency(lm, weight=0.1))

    text = loaded(dated_folder)[1].apply_chat_template(
        ASKED, tokenize=False, add_generation_prompt=True
    )
    assert_reads(cgmh.load_lm(dated_folder), dated_folder, text)
    options = {"kernel": cgmh.Replace(), "warmup": 0, "seed": 0}
    whole, before = cgmh.sample(target(), "a be", steps=6, **options), target().explain("a")
    cgmh.sample(target(), "a be", steps=3, **options).save(tmp_path / "run.nc")
    next_day()
    assert target().explain("a") != pytest.approx(before, abs=1e-3)
    longer = cgmh.load_run(tmp_path / "run.nc").resume(target(), kernel=options["kernel"])
    np.testing.assert_allclose(longer.log_density, whole.log_density, atol=1e-3)


def test_a_file_job_keeps_its_date_and_template_arguments(dated_folder, next_day, command):
    (rows := Path("in.txt")).write_text("a\nbe\n")
    job = "decode", "--input", rows, "--output", "out.jsonl", "--chat", "--lm", dated_folder
    job += "--max-tokens", 3, "--seed", 0
    command(*job)
    plain = Path("out.jsonl").read_text()
    assert command(*job, "--overwrite", "--chat-template-kwargs", '{"mood": "!"}')[0] == 0
    whole = Path("out.jsonl").read_text()
    assert whole != plain
    Path("out.jsonl").write_text(whole[:9])
    next_day()
    assert (
        "settings have changed"
        in command(*job, "--resume", "--chat-template-kwargs", '{"mood": 1}')[2]
    )
    assert command(*job, "--resume")[0] == 0
    assert Path("out.jsonl").read_text() == whole


@pytest.fixture(scope="module")
def fallback_folder(make_transformer):
    """Like Llama 2's, its tokenizer spells all but a few characters by their bytes."""
    names = ["<end>", *(f"<0x{byte:02X}>" for byte in range(256)), "▁", "a", "b", "▁a"]
    model = tokenizers.models.BPE(
        {n: i for i, n in enumerate(names)}, [("▁", "a")], byte_fallback=True
    )
    own, steps = tokenizers.Tokenizer(model), tokenizers.decoders
    own.pre_tokenizer = tokenizers.pre_tokenizers.Metaspace(prepend_scheme="first", split=False)
    own.decoder = steps.Sequence(
        [steps.Replace("▁", " "), steps.ByteFallback(), steps.Fuse(), steps.Strip(" ", 1)]
    )
    return make_transformer(
        tokenizer=transformers.PreTrainedTokenizerFast(tokenizer_object=own, eos_token="<end>")
    )


@pytest.mark.parametrize("folder", ["fallback_folder", "transformer_folder"])
@pytest.mark.parametrize("text", ["你好\n世界🙂 a", "a é\n\n犬 b", "🙂🙂\n猫"])
def test_a_text_is_spelt_whole_wherever_it_is_cut(folder, text, request):
    folder = request.getfixturevalue(folder)
    tokenizer, lm = loaded(folder)[1], cgmh.load_token_model(folder)
    tokens = tokenizer.encode(text)
    for cut in (cut for cut in range(len(text)) if not text[:cut].endswith(" ")):
        rest = tokens[len(tokenizer.encode(text[:cut])) :]
        assert lm.spell_whole(text[:cut], rest) == text
        stray = tokenizer.encode("猫")[-3]  # the first byte of a character that is cut off
        assert lm.spell(text[:cut], [*rest, stray]) == text[cut:]


@pytest.mark.pretrained
def test_smollm3_s_own_template_and_start(make_transformer):
    """On random weights, since its own are too large for every run of the tests."""
    tokenizer = transformers.AutoTokenizer.from_pretrained("HuggingFaceTB/SmolLM3-3B")
    begin, end = tokenizer.convert_tokens_to_ids(["<|begin_of_text|>", "<|im_end|>"])
    folder = make_transformer("smollm3", tokenizer, bos_token_id=begin, eos_token_id=end)
    lm = cgmh.load_token_model(folder)
    options = {"add_generation_prompt": True, "enable_thinking": False, "tokenize": False}
    assert_reads(lm, folder, tokenizer.apply_chat_template(ASKED, **options))
    assert lm.backend.start_token == begin


@pytest.mark.pretrained
def test_a_real_tokenizer_after_a_blank_line(pretrained):
    (model, tokenizer), prompt = loaded(pretrained.name), "The weather\n\n"
    ends = [t for t in range(len(tokenizer)) if not t or tokenizer.decode([t])[:1] == "\n"]
    text, whole = tokenizer.encode("It rains."), tokenizer.encode(prompt + "It rains.")
    assert whole[: -len(text)] != tokenizer.encode(prompt)
    expected = one_pass(model, [0, *whole[: -len(text)]], text, ends)
    assert pretrained.with_prompt(prompt).score("It rains.") == pytest.approx(expected, abs=1e-3)


@pytest.mark.pretrained
@pytest.mark.parametrize(("dtype", "rounding"), [("float32", 1e-3), ("bfloat16", 0.5)])
def test_a_real_chat_model(dtype, rounding):
    name = "HuggingFaceTB/SmolLM2-135M-Instruct"
    asked = [{"role": "user", "content": "What is the capital of France?"}]
    answer, (model, tokenizer) = "The capital of France is Paris.", loaded(name, dtype)
    lm = cgmh.load_lm(name, dtype=dtype, prompt=asked)
    assert lm.backend.tree_reach > 1000
    before = tokenizer.apply_chat_template(asked, add_generation_prompt=True).input_ids
    pieces = tokenizer.batch_decode([[token] for token in range(len(tokenizer))])
    ends = [tokenizer.eos_token_id, *(t for t, piece in enumerate(pieces) if piece[:1] == "\n")]
    expected = one_pass(model, before, tokenizer.encode(answer), ends)
    assert lm.score(answer) == pytest.approx(expected, abs=rounding)
    assert cgmh.decode(lm=lm, method="beam", stop=".").text == answer
    assert [lm.backend.start_token] == tokenizer.encode("<|endoftext|>")
