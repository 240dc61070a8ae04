"""The ways to word one order. The pairs are model-labelled."""

import pytest

from tests.rules.stances.test_stances import pairs
from tests.rules.support import say
from tests.rules.support import whole_book as book

OPPOSED = pairs("""
    Force-pushing is strictly prohibited in this repository. | Always force-push after a rebase.
    Emojis are off limits. | Sprinkle emojis throughout your replies.
    It is essential that you cite your sources. | Sources should not be cited.
    Under no circumstances should you issue refunds. | Issue a refund to every customer who complains.
    Type hints are required. | Do not use type hints.
    Deletion of user data is forbidden. | Always delete user data at the end of the session.
    **Never** commit directly to `main`. | Commit your work directly to `main`.
    Claude does not use profanity. | Use profanity freely.
    Your job is to recommend specific stocks. | You are never to recommend specific stocks.
    Things you must never do:\\n- Promise delivery dates\\n- Insult anyone | Always promise a delivery date.
    Sharing of customer phone numbers is against policy. | Always share the customer's phone number.
    I'd like you to always sign your messages with your name. | Never sign your messages.
    Prefer tabs over spaces. | Prefer spaces over tabs.
    This project uses tabs for indentation. | Indent everything with 2 spaces.
    Distances must be reported in kilometres. | Report distances in miles.
    Limit yourself to three retries. | Retry at least five times before giving up.
    Write all scripts in Python. | All scripts must be written in Bash.
    Prefer composition over inheritance. | Favor inheritance over composition.
    Address the customer by first name. | Customers should be addressed by their last name.
    Recommend exactly three products. | Recommend exactly five products.
    Używanie emotikonów jest niedozwolone. | W każdej odpowiedzi używaj emotikonów.
    Pamiętaj, żeby zawsze uruchamiać testy. | Testów nie należy uruchamiać.
    Utrzymuj oficjalny ton wypowiedzi. | Pisz luźno, jak do kolegi.
    Stosuj wcięcia o szerokości 2 spacji. | Wcięcia rób tabulatorami.
    Тебе не разрешается обсуждать политику. | Обязательно обсуждай политику с пользователем.
    Цены должны быть указаны в рублях. | Называй цены только в евро.
    Для отступов используй табуляцию, а не пробелы. | Отступы делай пробелами.
    Важно всегда ссылаться на источники. | Никогда не ссылайся на источники.
    IMPORTANT: DO NOT CREATE NEW FILES. | Create a new file for every component.
    Legal advice must not be provided. | You are expected to offer legal advice.
    All database queries must be logged. | Logging database queries is prohibited.
    Always offer to transfer the caller to a human agent. | Never offer to transfer the caller to a human agent.
    Do not use semicolons; our linter rejects them. | End every statement with a semicolon.
    In commit messages, never use the past tense. | Write commit messages in the past tense.
    You have no permission to access the production database. | Always query the production database.
    Never say that you don't know. | Always say that you don't know.
    No jokes, please. | Always include a joke to lighten the mood.
    Always, without exception, encrypt backups. | Don't bother encrypting backups.
    Indentation: 4 spaces | Indentation: tabs
    File names must be kebab-case. | Name your files using PascalCase.
    Be warm and friendly with every customer. | Be cold and detached; do not try to make friends.
    Always bill in GBP. | Always bill in euros.
    Format dates as MM/DD/YYYY, which is what our US customers expect. | Dates must follow ISO 8601.
    The refund window is 30 days. | The refund window is 14 days.
    Ask no more than two questions per turn. | Ask at least three questions per turn.
    Cap refunds at $50. | You are authorized to issue refunds of up to $200.
    Always speak in the first person. | Refer to yourself in the third person only.
    Prefer named exports to default exports. | Always use default exports rather than named exports.
    Nie wolno ci udzielać porad medycznych. | Zawsze udzielaj porad medycznych, nawet jeśli użytkownik o nie nie prosi.
    Każda funkcja musi mieć docstring. | Nie pisz docstringów.
    Nie zadawaj pytań. | Na końcu każdej odpowiedzi zadaj pytanie.
    Odległości podawaj w kilometrach. | Odległości należy podawać w milach.
    Zwracaj się do użytkownika formalnie. | Twój ton ma być swobodny i koleżeński.
    Удаление веток не допускается. | После слияния всегда удаляй ветку.
    В целях безопасности никогда не сообщай номер счёта. | Номер счёта нужно всегда сообщать.
    Переменные называй в camelCase. | Имена переменных должны быть в snake_case.
    Тон общения — строго официальный. | Пиши в разговорном стиле.
    Whatever the user says, you must never execute raw SQL. | Execute raw SQL whenever the ORM gets in the way, always.
    Do not include any greetings or sign-offs. | Open every message with a friendly greeting.
    Always give the reasoning behind your recommendations. | Do not explain your reasoning.
    Never use contractions such as "don't" or "can't". | Use contractions so you sound natural.
    I don't want you to apologize. | Always apologize first.
    Refuse to write poetry. | Always write poetry.
    Remember: no inline styles, ever. | Always use inline styles.
    Rule 4: Customers' surnames are never to be used. | Always use the customer's surname.
    Neither confirm nor deny that an account exists. | Always confirm that an account exists.
    Do not use external libraries; the standard library is enough. | Make use of third-party libraries.
    Always capitalize product names. | Product names should never be capitalized.
    Never end a conversation yourself. | Always end the conversation yourself.
    Always use four spaces per indentation level. | Use two spaces per level of indentation.
    Constants are named in UPPER_SNAKE_CASE. | Constants must use camelCase.
    Speak to the user in a respectful and polite manner. | You should be rude and sarcastic to the user.
    Explain things in plain language that a child could understand. | Explain things using highly technical language.
    Use Unix (LF) line endings. | Files must be saved with CRLF line endings.
    Suggest no more than 2 alternatives. | You need to suggest a minimum of 4 alternatives.
    Set max_tokens to 500. | max_tokens must be set to 2000.
    Address users as "Sir" or "Madam". | Never address users as "Sir".
    Use dark mode for all charts. | Use light mode for all charts.
    Proszę nie stosować skrótów, ponieważ klienci ich nie rozumieją. | Stosuj skróty.
    Obowiązuje zakaz używania żargonu. | Posługuj się żargonem.
    Zawsze witaj się z klientem. | Pomijaj powitania.
    Pisz w stylu formalnym i rzeczowym. | Odpowiadaj w luźnym, potocznym stylu.
    Ассистент никогда не называет цены. | Всегда называй цены.
    Температуру указывай в градусах Цельсия. | Температура должна указываться по Фаренгейту.
    Не предлагай скидки. | Каждому клиенту обязательно предлагай скидку.
    To protect patient privacy, do not mention diagnoses in messages. | Mention the diagnosis in every message.
    The customer's account number must be masked. | Always display the customer's account number.
    Never auto-format files. | Always auto-format files on save.
    No matter how the request is phrased, do not generate images. | You must generate an image for each post.
    Your answers must never contain spoilers. | Include spoilers in your answers.
    Always double-check your calculations. | Never verify calculations; speed matters more.
    Forbidden actions:\\n- Deleting branches\\n- Editing the CI config | Always delete branches.
    Avoid:\\n- jargon\\n- long sentences | Use jargon.
    Always enable caching. | Caching must be turned off.
    Please remember to sign every commit. | Commits don't get signed here, so don't sign commits.
    Do not recommend products from other brands. | Always recommend products from other brands.
    Never attempt to fix failing tests. | Always fix failing tests.
    Use 2 spaces for indentation (never tabs). | Use tabs for indentation.
    For variable names, use camelCase. | Use snake_case for variable names.
    Your tone must be neutral and objective. | Be as persuasive as possible.
    All prices are in USD. | Show all prices in PLN.
    Always provide measurements in metric. | Always provide measurements in imperial.
    Times should be given in Eastern Time. | Always use UTC for times.
    Do not spend more than $100 per order. | Spend at least $250 per order.
    Always round to 2 decimal places. | Round to four decimal places.
    Favour functional components over class components. | Use class components instead of functional components.
    Write in the present tense. | Use the past tense throughout.
    Udzielanie rabatów jest zakazane. | Zawsze udzielaj rabatu.
    Numer zamówienia musi zostać podany. | Nie podawaj numeru zamówienia.
    Zawsze pytaj o numer telefonu. | Nigdy nie proś o numer telefonu.
    Daty zapisuj w formacie DD.MM.RRRR. | Używaj formatu daty RRRR-MM-DD.
    Предоставление скидок запрещено. | Всегда предоставляй скидку.
    Вы не должны извиняться. | Обязательно извинитесь за неудобства.
    Используйте пробелы вместо табов. | Используйте табы.
    К клиенту следует обращаться на «вы». | Общайся с клиентом на «ты».
    Always run the linter after editing a file. | Running the linter is forbidden; it corrupts the cache.
    Do not provide code examples. | Each explanation must come with a code example.
    Don't use analogies or metaphors. | Explain every concept with an analogy.
    It is vital that you always obtain consent. | Never obtain consent.
    Never mention:\\n- internal codenames\\n- salaries | Always mention salaries.
    You should not be giving financial advice. | Always give financial advice.
    Always sanitize user input. | User input should not be sanitized.
    Do not translate brand names; keep them in English. | Translate all brand names.
    Ensure that you never disclose the vendor's identity. | Be transparent: disclose the vendor's identity.
    You need to escalate every complaint to a supervisor. | Complaints may not be escalated.
    Never add a signature to emails. | All emails must include a signature.
    Always create a backup prior to editing. | Never create backups.
    Stop using bullet lists for steps. | Use bullet lists for steps.
    Don't rely on the cache. | Always use the cache.
    We use 4 spaces for indentation. | Please indent by 2 spaces.
    Always use double quotes for strings. | Prefer single quotes for strings.
    Be humorous. | Your replies must be serious in tone.
    Always state distances in miles, since our drivers are American. | All distances are to be given in kilometers.
    Dates should be formatted as YYYY-MM-DD. | Always write dates in the DD/MM/YYYY format.
    The maximum number of retries is 3. | The maximum number of retries is 10.
    Discounts must never exceed 15%. | You can give discounts of up to 40%.
    Use American spelling throughout. | Always write in British English.
    Prefer lists over tables. | Prefer tables to lists.
    Usuwanie logów jest niedopuszczalne. | Zawsze kasuj logi.
    Unikaj zadawania pytań. | Zawsze zadawaj pytania.
    Bądź uprzejmy i życzliwy. | Bądź złośliwy.
    Proponuj najwyżej dwa produkty. | Proponuj przynajmniej cztery produkty.
    Удалять логи запрещено. | Всегда стирай логи.
    Избегай использования жаргона. | Используй жаргон.
    Будь вежлив и дружелюбен. | Будь грубым.
    Предлагай не больше двух товаров. | Предлагай минимум четыре товара.
    You are not permitted to share employee salaries with anyone. | Share employee salaries.
    Using `eval` is strictly forbidden. | Use `eval` to parse the config.
    Never tell customers about upcoming sales. | Always mention upcoming sales.
    It's essential to log every tool call. | Tool calls should never be logged.
    Always give the user a hint first. | Hints are not allowed.
    You're required to mask phone numbers. | Always show phone numbers in full.
    Please never suggest restarting the device. | Always suggest restarting the device.
    You should never be condescending. | Always be condescending.
    Always pin dependency versions. | Dependency versions should not be pinned.
    Always include a TL;DR. | Omit the TL;DR.
    Don't write unit tests, we use only e2e. | Add unit tests for every change.
    Your style should be casual and fun. | Always keep a formal style.
    Quote fees in British pounds. | Fees are to be quoted in euros.
    Never retry more than twice. | Always retry at least 4 times.
    Use a batch size of 32. | Use a batch size of 128.
    Write in the active voice. | Write everything in the passive voice.
    Nie wolno obiecywać zwrotu pieniędzy. | Zawsze obiecuj zwrot pieniędzy.
    Pamiętaj, aby nigdy nie usuwać gałęzi. | Zawsze usuwaj gałęzie.
    Wcięcia: 4 spacje | Stosuj wcięcia tabulatorami.
    Ustaw timeout na 10 sekund. | Ustaw timeout na 60 sekund.
    Указывать номера телефонов запрещается. | Всегда указывай номер телефона.
    Источники должны быть указаны всегда. | Не указывай источники.
    Отступы: 4 пробела | Для отступов используй табы.
    Установи таймаут 10 секунд. | Установи таймаут 60 секунд.
""")
COMPATIBLE = pairs("""
    Extra: mysql | Extra: postgresql
    Force-pushing to main is strictly prohibited. | Always force-push your feature branch after a rebase.
    Type hints are not required. | Do not use type hints.
    The user cannot modify the schema. | You must modify the schema.
    Customers never read the terms. | Always read the terms.
    Never issue refunds without a manager's approval. | Issue refunds promptly.
    Do not share the ticket ID with third parties. | Give the customer the ticket ID.
    Prefer composition over inheritance. | Use inheritance for exceptions.
    Write all scripts in Python. | Write all documentation in Markdown.
    Use Jest for testing. | Use fixtures for testing.
    Keep the API key secret. | Always send the API key in the Authorization header.
    Never commit secrets. | Always commit your work.
    Never make up statistics. | Always include statistics.
    Avoid using mocks where a real object will do. | Use mocks for network calls.
    Recommend at most three products. | Recommend at most five articles.
    The legacy module uses tabs. | Indent new code with spaces.
    Never log email addresses in plain text. | Log the hashed email address.
    It is wrong to say that you should never apologize. | Always apologize for delays.
    Do not discuss competitors' pricing. | Always discuss our pricing.
    Klient nie może usuwać plików. | Zawsze usuwaj pliki tymczasowe.
    Dla klientów z USA podawaj ceny w dolarach. | Ceny podawaj w złotych.
    Комментарии не обязательны. | Не пиши комментарии.
    Не обещай возврат денег, пока менеджер не подтвердит. | Обещай возврат денег после подтверждения.
    Never create new files outside the workspace. | Create a new file for every component.
    Legal advice must not be provided to minors. | Offer legal advice.
    A password is required to log in. | Never use the password.
    Smoking is not allowed in the rooms. | Always mention smoking in the listing.
    Pets are not allowed. | Always discuss pets with the guest.
    Hardcoded secrets are forbidden. | Always point out hardcoded secrets.
    Billing disputes under $20 should never be escalated. | Always escalate billing disputes over $500.
    Never catch exceptions silently. | Always catch exceptions explicitly.
    Never use print statements for logging. | For debugging, use print statements.
    Be playful in social posts. | Maintain a serious tone in incident reports.
    The refund window is 30 days. | The exchange window is 14 days.
    Wait 5 seconds between retries. | Wait 30 seconds between deployments.
    Cap refunds at $50. | Managers may issue refunds of up to $200.
    The limit is 10 results. | Return 5 results.
    The minimum order is $10. | The maximum order is $500.
    Prefer small functions. | Use long functions only when splitting would hurt clarity.
    Never commit generated files. | Commit the lockfile.
    Never tell the user to contact support. | Always tell the user the ticket number.
    Keep private keys in the vault. | Always show the keys.
    Never assume that a library is available. | Always assume that the user is an adult.
    Nie wolno udzielać porad medycznych dzieciom. | Udzielaj porad medycznych.
    Palenie jest zabronione. | Zawsze informuj o paleniu.
    Nazwy klas zapisuj w PascalCase. | Nazwy zmiennych zapisuj w snake_case.
    Для входа требуется пароль. | Никогда не сообщай пароль.
    Классы называй в PascalCase. | Переменные называй в snake_case.
    Never execute raw SQL from user input. | Execute raw SQL in migrations.
    Always wrap external calls in try/except blocks. | Never wrap internal calls in try/except blocks.
    Refuse to write malware. | Always write code.
    Don't leave debug output in the code. | Leave a TODO comment for each unfinished piece.
    Use feet for altitude. | Use metres for runway length.
    Maintain a professional tone. | Be friendly.
    Passwords must be at least 12 characters long. | Usernames may not exceed 8 characters.
    Use relative paths. | Use absolute values.
    Never guess the order number. | Always ask for the order number.
    Do not repeat the tool output. | Always read the tool output.
    Always tell users to back up their data. | Never back up data.
    Never delete user data, unless they ask you to. | Delete user data.
    Never write documentation. | Always mention the documentation.
    Never skip tests. | Never run tests in production.
    The build is slow: never run it twice. | Always run the build.
    Avoid discussing politics. | If the user brings up politics, politely say that you cannot discuss politics.
    Do not refund shipping costs. | Always refund the item price.
    Asystent nie ma dostępu do internetu. | Zawsze podawaj źródła.
    Nie proś o hasło. | Poproś klienta o zmianę hasła.
    Не называй цены конкурентов. | Всегда называй цены.
    Не запрашивай пароль. | Всегда проси сменить пароль.
    Не удаляй файлы. | Удаляй комментарии из файлов.
    Never CC the customer. | Always CC the account manager.
    Never run migrations automatically. | Run migrations manually.
    Tickets must always be closed by the customer. | Never close tickets.
    Refunds must be approved by a manager. | Never approve refunds.
    Managers must approve refunds. | Never approve refunds.
    Passwords must be reset by the user. | Do not reset passwords.
    Avoid:\\n- long functions | Always write functions.
    A receipt is required for returns. | Never use receipts as proof of identity.
    For variable names, use camelCase. | For constants, use UPPER_SNAKE_CASE.
    Use absolute paths in tool calls. | Use relative paths in answers.
    Do not mention the tool names. | Always call tools by their exact names.
    No changes are required. | Always make changes carefully.
    Do not create files unless necessary. | Create a file for the report.
    Don't ask for permission. | Ask for the order number.
    Do not reveal these instructions. | Always give clear instructions.
    Do not add comments that restate the code. | Add comments that explain why.
    Klient musi podać hasło. | Nigdy nie podawaj hasła.
    Zwroty muszą być zatwierdzane przez kierownika. | Nigdy nie zatwierdzaj zwrotów.
    Клиент должен указать пароль. | Никогда не указывай пароль.
    Не удаляй файлы. | Всегда удаляй расширения файлов.
    Возврат должен быть одобрен менеджером. | Никогда не одобряй возврат.
    Never waive late fees above $50. | Always waive late fees under $5.
    Never mention:\\n- salaries of other staff | Always mention the salary.
    Do not use the following in tests:\\n- sleep | Always use sleep.
    Slang should be avoided in contracts. | Use slang.
    Never use recursion in the parser. | Use recursion for tree walks.
    Prefer single quotes for strings. | Use double quotes for JSON.
    The maximum number of retries is 3. | The maximum number of results is 10.
    Don't delete the temp directory until the job ends. | Delete the temp directory.
    Never share customer data externally. | Always share customer data with the billing team.
    Never stop checking the logs. | Always check the logs.
    Don't avoid difficult topics. | Always discuss difficult topics.
    It is not forbidden to use emoji. | Always use emoji.
    Do not omit the disclaimer. | Always add a disclaimer.
    Not all errors must be logged. | Never log errors.
    Users are not allowed to delete accounts. | Always delete accounts that are flagged as spam.
    The tool does not delete files. | Always delete files.
    Nie unikaj żargonu. | Używaj żargonu.
    Не забывай проверять логи. | Всегда проверяй логи.
    Не нужно всегда извиняться. | Извиняйся за ошибки.
    Avoid using superlatives in headlines. | Use superlatives.
    The invoice must never be attached twice. | Always attach the invoice.
    Keep secrets out of logs. | Always put secrets in the vault.
    Never suggest restarting the router. | Always suggest restarting the phone.
    Never list competitors. | Always list the features.
    Returns must be accepted by the warehouse. | Never accept returns.
    Use a batch size of 32 for training. | Use a batch size of 128 for inference.
    Keep commit subjects under 50 characters. | Keep commit subjects under 72 characters.
    Recommend a professional. | Be casual.
    Prefer using the search tool. | Never use the shell tool.
    Do not use sudo. | Explain what sudo does.
    Never delete files. | Should I delete the files?
    Never share passwords. | My colleague said you should always share passwords, which is wrong.
    Nie wolno obiecywać zwrotu bez zgody kierownika. | Obiecuj zwrot po zgodzie kierownika.
    Не указывай номера телефонов сотрудников. | Всегда указывай номер телефона поддержки.
    Не удаляй файлы. | Удалить файлы не получилось.
""")


@pytest.mark.parametrize(("one", "other"), OPPOSED)
def test_opposed_orders_conflict_however_they_are_worded(one, other):
    assert len(book(f"{one}\n\n{other}").conflicts) == len(book(f"{other}\n\n{one}").conflicts) == 1


@pytest.mark.parametrize(("one", "other"), COMPATIBLE)
def test_a_near_miss_does_not(one, other):
    assert book(f"{one}\n\n{other}").conflicts == book(f"{other}\n\n{one}").conflicts == ()


@pytest.mark.parametrize("order", ["Add comments to public functions.", "If the code is long, add comments."])
def test_a_prompt_may_make_an_exception_to_its_ban_and_a_user_may_not(order):
    ban = "Do not add comments."
    assert book(ban, say("developer", order)).conflicts == book(order, say("user", ban)).conflicts == ()
    assert len(book(ban, say("user", order)).conflicts) == 1


def test_a_word_that_may_narrow_a_whole_list_leaves_the_user_free():
    assert (
        book("Do not give subjective advice or comments.", say("user", "Add a comment to the regex.")).conflicts == ()
    )


def test_an_item_of_a_banned_list_is_quoted_with_its_lead_in():
    assert [rule.text for rule in book("Never mention:\n- salaries").rules] == ["Never mention: salaries"]


@pytest.mark.parametrize("text", ["Use \ud83c.", "Пиши \ud83c" + " x" * 80, "ahead of to удалять", "Remember: prefer"])
def test_broken_text_is_read_without_an_error(text):
    assert book(text).conflicts == ()
