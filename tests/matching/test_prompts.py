"""What is read from one prompt alone."""

import pytest

from partcache._matching import is_verbatim, search_text, wants_fresh_value, works_on_input


@pytest.mark.parametrize(
    "text",
    [
        "def f(x):\n    return x",
        "why does this fail\nif ready:\n  go()",
        "```\na  b\n```",
        "x = 1\ny  = 2",
        "int main() {\n  return 0;\n}",
        "services:\n  web:\n    image: nginx",
        "all: build\n\tmake test",
        "- fruit\n  - pear",
        "correct this: a , b",
        "Count  the   characters in a  b",
        "Please translate  good night into Czech",
        "Make this shorter:\n  We  regret it.",
    ],
)
def test_code_and_text_to_work_on_are_verbatim(text):
    assert is_verbatim(text)


@pytest.mark.parametrize(
    "text",
    [
        "How  do I\treset my password ?",
        "How do I\n    reset my\n    password?",
        "Hello,\n\nI have a question:\n  where is my order?\n\nThanks",
        "Question:  how do I sort  a list?",
        "Can you  count the users by country?",
        "How do I  translate a web page?",
        "Is my  address correct ?",
        "for how long  can I stay?\nif I pay  more?",
    ],
)
def test_prose_with_odd_spacing_is_not_verbatim(text):
    assert not is_verbatim(text)


@pytest.mark.parametrize(
    "instructions",
    [
        "Translate the user's message into French.",
        "You are a helpful assistant that translates English to French.",
        "You are a professional legal translator.",
        "Translate to German.",
        "Translate the following from English into Italian",
        "Correct the grammar.",
        "You fix spelling mistakes and reply with the result only.",
        "Rewrite everything I say in a formal tone.",
        "Count the words in each message.",
        "Extract all names from the text.",
        "Your task is to summarize the given text.",
        "Classify the sentiment of the user's input as positive or negative.",
        "Act as a Linux terminal.",
        "Proofread:",
        "Some background. " * 6000 + "\nNow translate the text below.",
    ],
    ids=lambda text: text[-40:],
)
def test_instructions_to_work_on_the_input(instructions):
    assert works_on_input(instructions)


@pytest.mark.parametrize(
    "instructions",
    [
        "You are a helpful support agent for Acme. Answer the user's questions briefly.",
        "Use the following context to answer the question. If you don't know, say so.",
        "Given the context information and not prior knowledge, answer the query.",
        "Answer in the user's language. Format your answer in Markdown.",
        "Help the user fix problems with their router and check the manual first.",
        "Context: Our app can translate menus. To correct an address, open Settings.",
        "Context: Refunds count as income. Staff sort returns and extract the labels.",
        "How do I translate a web page?",
        "Answer from these documents.\n" + "Translators rewrite and correct texts. " * 3000,
    ],
    ids=lambda text: text[:40],
)
def test_ordinary_instructions(instructions):
    assert not works_on_input(instructions)


@pytest.mark.parametrize(
    "question",
    [
        "Generate a password",
        "Hi! Can you give me a strong 16-character password?",
        "I need a new secure passphrase",
        "generate 5 UUIDs",
        "Create an API key for me",
        "Roll a die",
        "roll 2d6",
        "Flip a coin",
        "Pick a number between 1 and 10",
        "Tell me a random fact",
        "random number from 1 to 100",
        "Choose one of Ann, Bo and Cy at random",
        "Shuffle these: a, b, c",
    ],
)
def test_requests_for_a_fresh_value(question):
    assert wants_fresh_value(question)


@pytest.mark.parametrize(
    "question",
    [
        "How do I reset my password?",
        "How do I generate a UUID in Python?",
        "How do I create an API key?",
        "Can I choose a PIN?",
        "Write a function to generate a random password",
        "Give me the password policy",
        "Give me tips for a strong password",
        "What is a random forest?",
        "There is a random charge on my card",
        "What are the odds if I roll two dice?",
        "I need to change my password",
    ],
)
def test_questions_about_such_values(question):
    assert not wants_fresh_value(question)


@pytest.mark.parametrize(
    ("question", "searched"),
    [
        ("Hello team, where is my order? Thanks in advance!", "where is my order?"),
        ("hey can I pay later please", "can I pay later"),
        ("Hello Kitty mugs in stock?", "Hello Kitty mugs in stock?"),
        ("Morning flights to Oslo", "Morning flights to Oslo"),
        ("Hi-fi repairs", "Hi-fi repairs"),
        ("Polite ways to say thanks", "Polite ways to say thanks"),
        ("Thanks!", "Thanks!"),
    ],
)
def test_search_text_drops_only_courtesy(question, searched):
    assert search_text(question) == searched


@pytest.mark.parametrize("unit", [" ", "\n", "a", "a(", "[", "a: ", "hi, ", "pick ", "x\n ", "'"])
def test_long_repetitive_text_is_read_without_backtracking(unit):
    text = f"random {unit * (100_000 // len(unit))}."
    assert not works_on_input(text)
    assert wants_fresh_value(text[:10_000])
    assert is_verbatim(text[:10_000]) in (True, False)
