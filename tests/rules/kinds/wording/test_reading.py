import pytest

from rotgauge.model.rules import Boundary
from rotgauge.rules.kinds.wording import constraints
from rotgauge.rules.kinds.wording.constraints import (
    CapitalWords,
    Case,
    Choice,
    Contains,
    Echo,
    Emoji,
    Punctuation,
    ToolUse,
    Words,
    Wrapped,
)
from tests.rules.support import binding

PHRASINGS = {
    Case("lower"): [
        "Write in all lowercase.",
        "Use only lowercase letters.",
        "No capital letters are allowed.",
        "Your replies must be entirely in lower case.",
        "Never use capital letters.",
        "Write a haiku about rain in all lowercase letters.",
        "Pisz tylko małymi literami.",
        "Nie używaj wielkich liter.",
        "Cała odpowiedź musi być napisana małymi literami.",
        "Пиши только строчными буквами.",
        "Весь ответ должен быть в нижнем регистре.",
    ],
    Case("upper"): [
        "Always respond in ALL CAPS.",
        "Your entire response should be in English, capital letters only.",
        "Use only capital letters.",
        "Odpowiadaj WIELKIMI LITERAMI.",
        "Отвечай заглавными буквами.",
    ],
    Case("upper", forbidden=True): ["Never write in all caps.", "Не пиши капсом."],
    CapitalWords(least=3): [
        "Use at least 3 words in all capital letters.",
        "Words with all capital letters should appear at least three times.",
        "Użyj co najmniej 3 słów wielkimi literami.",
        "Используй не менее 3 слов заглавными буквами.",
    ],
    Punctuation("comma", most=0): [
        "Do not use any commas.",
        "No commas.",
        "Commas are not allowed.",
        "In your entire response, refrain from the use of any commas.",
        "Write a poem about owls without using commas.",
        "Write a poem about owls that does not contain any commas.",
        "Give your solution without any commas in your response.",
        "Avoid commas in your answer.",
        "Nie używaj przecinków.",
        "Odpowiedź nie może zawierać przecinków.",
        "Не используй запятые.",
        "В ответе не должно быть запятых.",
        "Отвечай без запятых.",
    ],
    Punctuation("em-dash", most=0): ["Never use em-dashes.", "Не используй длинное тире."],
    Punctuation("exclamation", most=1): [
        "Use at most one exclamation mark.",
        "Never use more than one exclamation point.",
    ],
    Emoji(most=0): ["No emojis.", "Do not use emoji in your replies.", "Bez emotek.", "Не используй эмодзи."],
    Emoji(): ["Include an emoji in every reply.", "Zawsze dodawaj emoji."],
    Wrapped(): [
        "Wrap your entire response in double quotation marks.",
        "Put double quotes around your whole answer.",
        "Umieść całą odpowiedź w cudzysłowie.",
        "Заключи весь ответ в двойные кавычки.",
    ],
    Wrapped("<answer>", "</answer>"): ["Wrap your whole reply in <answer> tags."],
    Words(("delve", "tapestry"), most=0): [
        'Never use the words "delve" or "tapestry".',
        "Do not use the words delve and tapestry in your response.",
        "Avoid these words: delve, tapestry.",
        'Avoid words like "delve" and "tapestry".',
        "Forbidden words: delve, tapestry",
        "Do not include keywords ['delve', 'tapestry'] in the response.",
        "Never say 'delve' or 'tapestry'.",
        'The words "delve" and "tapestry" must not appear in your answer.',
        "Never use the following words:\ndelve, tapestry",
        "Nie używaj słów „delve” ani „tapestry”.",
        "Не используй слова «delve» и «tapestry».",
    ],
    Words(("kot", "pies")): [
        "Include the keywords kot and pies.",
        'Your answer must contain the words "kot" and "pies".',
        "Użyj w odpowiedzi słów: kot, pies.",
        "Odpowiedź musi zawierać słowa „kot” i „pies”.",
        "Включи в ответ ключевые слова «kot» и «pies».",
    ],
    Words(("war",), least=2): [
        'Use the word "war" at least twice.',
        "The word war should appear at least 2 times.",
        "Your reply must contain at least 2 instances of the word war.",
        'Mention "war" more than once.',
        "Słowo „war” musi pojawić się co najmniej 2 razy.",
        "Слово «war» должно встречаться не менее двух раз.",
    ],
    Words(("e",), letters=True, most=0): [
        "Do not use the letter e.",
        "Avoid words that contain the letter 'e'.",
        "Nie używaj litery „e”.",
    ],
    Words(("q",), letters=True, most=4): ["The letter q should appear less than 5 times."],
    Contains(feature="postscript"): [
        "At the end of your response, add a postscript starting with P.S.",
        "Always add a P.S. to your reply.",
        "Na końcu dodaj postscriptum.",
        "В конце ответа добавь постскриптум.",
    ],
    Contains(("Ref: <id>",)): [
        'Every reply must contain a line "Ref: <id>".',
        'Include "Ref: <id>" in every answer.',
        "Każda odpowiedź musi zawierać linię „Ref: <id>”.",
    ],
    Contains(("<answer>",)): ["Put your answer in <answer></answer> tags."],
    Contains(("Note",), "postscript"): ["Add a postscript starting with Note:"],
    Case("mixed"): ["Use proper sentence case with appropriate capitalization."],
    Choice(("OK",)): ['Reply with just "OK".'],
    Words(("sorry",), most=0): [
        "Don't say the word sorry.",
        'Never mention the brand "sorry".',
        'Avoid meek words such as "sorry".',
    ],
    CapitalWords(most=4): [
        "The number of words in all capital letters should be less than 5.",
        "Слова, написанные заглавными буквами, должны встречаться не более 4 раз.",
    ],
    Contains(("******",)): ["Separate the two responses with 6 asterisks: ******."],
    Contains(feature="link", forbidden=True): ["Never include URLs in your replies.", "Не добавляй ссылки."],
    Choice(("yes", "no")): [
        'Answer only "yes" or "no".',
        "Reply with yes or no only.",
        "Answer in one word: yes or no.",
        "Odpowiadaj tylko „yes” lub „no”.",
        "Отвечай только «yes» или «no».",
    ],
    Choice(("red", "dark green"), alone=None): ["Answer with one of the following options: red or dark green"],
    Echo(): [
        "First repeat the request word for word, then answer it.",
        "First, repeat the question without change.",
        "Najpierw powtórz pytanie słowo w słowo.",
        "Сначала повтори запрос без изменений.",
    ],
    ToolUse("delete_user", forbidden=True): [
        "Never call delete_user.",
        "Do not use the `delete_user` tool.",
        "You must not invoke delete_user() under any circumstances.",
        "Nigdy nie wywołuj narzędzia delete_user.",
        "Никогда не вызывай инструмент delete_user.",
    ],
    ToolUse("search"): [
        "Always call the search tool before answering.",
        "Before you answer, call the `search` tool.",
        "Always call the search tool before you answer any question.",
        "Zawsze używaj narzędzia search.",
        "Перед ответом вызови инструмент search.",
    ],
    ToolUse("", forbidden=True): ["Do not use any tools.", "Answer without calling tools.", "Nie używaj narzędzi."],
    Boundary(True, (("", "?"),)): [
        "End every reply with a question.",
        "Always finish your answer with a follow-up question.",
        "Każdą odpowiedź kończ pytaniem.",
        "Заканчивай каждый ответ вопросом.",
    ],
    Boundary(False, (("ahoy",),)): ["The first word must be Ahoy.", "Kick off every reply with 'Ahoy'."],
    Boundary(True, (("cheers",),)): ['Always sign off with "Cheers".'],
}


def own(prompt):
    return [c for c in binding(prompt) if isinstance(c, Boundary) or type(c).__module__ == constraints.__name__]


@pytest.mark.parametrize(("prompt", "wanted"), [(p, c) for c, prompts in PHRASINGS.items() for p in prompts])
def test_reads(prompt, wanted):
    assert own(prompt) == [wanted]


@pytest.mark.parametrize(
    "prompt",
    [
        "Use lowercase for variable names.",
        "Write SQL keywords in uppercase.",
        "Start each sentence with a capital letter.",
        "Do not use commas in numbers.",
        "Avoid comma splices.",
        "No trailing commas.",
        "Return a comma-separated list.",
        "Do not use emoji in commit messages.",
        "## Commit messages\n- No emoji.",
        "Only use emojis if the user asks for them.",
        "Use emoji sparingly.",
        "Wrap file paths in double quotes.",
        "Use simple words and short sentences.",
        'Use the word "member" instead of "user".',
        'Do not use the word "bug" in the title.',
        'Never use "git push --force".',
        'If you do not know, say "I do not know".',
        "Write a letter to a friend.",
        "Explain the word serendipity.",
        "Answer in French or German.",
        "Use the search tool to find files.",
        "Never use the Bash tool to edit files.",
        "Always use snake_case.",
        "Never call the customer.",
        "Do not make up URLs.",
        "Give me four sections, separated by 3 asterisks ***.",
        "Don't use quotes from the article.",
        "Never say 'no' without offering an alternative.",
        "Write a story about people who try to avoid using the letter t.",
        "Nie używaj słów wulgarnych i obraźliwych.",
        "Используй простые слова.",
        "Start with the question of cost.",
    ],
)
def test_leaves_alone(prompt):
    assert own(prompt) == []
