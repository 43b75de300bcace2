"""Django's admin. Tests that read use the seeded books, and those that write make their own rows."""

from playwright.sync_api import expect

BOOKS = "/admin/library/book/"


def results(page):
    return page.locator("#result_list")


def follow(page, link):
    page.get_by_role("link", name=link, exact=True).click()


def press(page, button):
    page.get_by_role("button", name=button, exact=True).click()


def fill(page, label, value):
    page.get_by_role("textbox", name=label, exact=True).fill(value)


def search(page, words):
    page.locator("#searchbar").fill(words)
    press(page, "Search")


def expect_message(page, text):
    expect(page.locator(".messagelist")).to_contain_text(text)


def add_book(page, title, button="Save"):
    fill(page, "Title:", title)
    page.get_by_role("combobox", name="Author:").select_option(label="Finn Doyle")
    page.get_by_role("combobox", name="Genre:").select_option(label="Travel")
    page.get_by_role("spinbutton", name="Price:").fill("12.50")
    page.get_by_role("spinbutton", name="Copies:").fill("3")
    fill(page, "Published:", "2024-05-01")
    press(page, button)


def test_index(page):
    "The first page leads to the list of books"
    page.goto("/admin/")
    follow(page, "Books")
    expect(page.get_by_role("heading", name="Select book to change")).to_be_visible()
    expect(page.get_by_role("row").filter(has_text="Amber Garden")).to_contain_text("Ada Brook")


def test_search(page):
    "A search for Harbour finds nine books"
    page.goto(BOOKS)
    search(page, "Harbour")
    expect(page.locator("#result_list tbody tr")).to_have_count(9)
    expect(results(page)).to_contain_text("Iron Harbour")


def test_add_author(page, unique):
    "A new author is listed with their address"
    page.goto("/admin/library/author/")
    follow(page, "Add author")
    fill(page, "Name:", f"Zora {unique}")
    fill(page, "Email:", "zora@example.com")
    press(page, "Save")
    expect(page.get_by_role("row").filter(has_text=f"Zora {unique}")).to_contain_text("zora@example.com")


def test_add_book(page, unique):
    "A new book is confirmed, and a search finds it"
    page.goto(f"{BOOKS}add/")
    add_book(page, f"Zenith {unique}")
    expect_message(page, "was added successfully")
    search(page, f"Zenith {unique}")
    expect(page.get_by_role("row").filter(has_text=f"Zenith {unique}")).to_contain_text("37.50")


def test_search_for_nothing(page):
    "A search that finds nothing says so"
    page.goto(BOOKS)
    search(page, "zeppelin")
    expect(page.locator("#changelist-search")).to_contain_text("0 results")


def test_rename_tag(page, unique):
    "A renamed tag is listed under its new name"
    page.goto("/admin/library/tag/add/")
    fill(page, "Name:", f"Draft {unique}")
    press(page, "Save")
    results(page).get_by_role("link", name=f"Draft {unique}").click()
    fill(page, "Name:", f"Final {unique}")
    press(page, "Save")
    expect(results(page)).to_contain_text(f"Final {unique}")


def test_filter(page):
    "Filtering by Poetry leaves eleven books"
    page.goto(BOOKS)
    follow(page, "Poetry")
    expect(page.locator("#result_list tbody tr")).to_have_count(11)
    expect(results(page)).not_to_contain_text("Crime")


def test_sort(page):
    "Sorting by the date of publication puts the books of 2015 first"
    page.goto(BOOKS)
    follow(page, "Published")
    expect(results(page)).to_contain_text("Iron Mountain")
    expect(page.locator("#result_list tbody tr").first).to_contain_text("Amber Garden")


def test_next_page(page):
    "The second page goes on from Eastern Garden"
    page.goto(BOOKS)
    follow(page, "2")
    expect(page.locator("#result_list tbody tr").first).to_contain_text("Eastern Garden")


def test_delete_tag(page, unique):
    "A deleted tag leaves the list"
    page.goto("/admin/library/tag/add/")
    fill(page, "Name:", f"Scrap {unique}")
    press(page, "Save and continue editing")
    follow(page, "Delete")
    press(page, "Yes, I’m sure")
    expect_message(page, "was deleted successfully")
    expect(results(page)).not_to_contain_text(f"Scrap {unique}")


def test_restock(page, unique):
    "The action that adds ten copies restocks the chosen book"
    page.goto(f"{BOOKS}add/")
    add_book(page, f"Zephyr {unique}")
    search(page, f"Zephyr {unique}")
    row = page.get_by_role("row").filter(has_text=f"Zephyr {unique}")
    row.get_by_role("checkbox").check()
    page.get_by_role("combobox", name="Action:").select_option(label="Add ten copies")
    press(page, "Go")
    expect_message(page, "1 restocked")
    expect(row).to_contain_text("162.50")


def test_add_group(page, unique):
    "A new group is listed"
    page.goto("/admin/auth/group/")
    follow(page, "Add group")
    fill(page, "Name:", f"Clerks {unique}")
    press(page, "Save")
    expect(results(page)).to_contain_text(f"Clerks {unique}")


def test_book_form(page):
    "A book's form opens with its values"
    page.goto(BOOKS)
    follow(page, "Amber River")
    expect(page.get_by_role("textbox", name="Title:")).to_have_value("Amber River")
    expect(page.get_by_role("spinbutton", name="Copies:")).to_have_value("11")


def test_add_user(page, unique):
    "A new user is confirmed"
    page.goto("/admin/auth/user/add/")
    fill(page, "Username:", f"zed_{unique}")
    page.get_by_label("Password:", exact=True).fill("Lq81-pear-bush")
    page.get_by_label("Password confirmation:").fill("Lq81-pear-bush")
    press(page, "Save")
    expect_message(page, f"zed_{unique}")


def test_by_year(page):
    "Seven books were published in 2016"
    page.goto(BOOKS)
    follow(page, "2016")
    expect(page.locator("#result_list tbody tr")).to_have_count(7)


def test_cancel_deleting(page):
    "Deleting an author first lists the books that would go too"
    page.goto("/admin/library/author/")
    follow(page, "Ada Brook")
    follow(page, "Delete")
    expect(page.locator("#content")).to_contain_text("Amber Garden")
    follow(page, "No, take me back")
    expect(page.get_by_role("textbox", name="Name:")).to_have_value("Ada Brook")


def test_history(page, unique):
    "A change to a book is in its history"
    page.goto(f"{BOOKS}add/")
    add_book(page, f"Zodiac {unique}", "Save and continue editing")
    expect_message(page, "was added successfully")
    fill(page, "Notes:", "Second edition.")
    press(page, "Save and continue editing")
    expect_message(page, "was changed successfully")
    follow(page, "History")
    expect(page.locator("#change-history")).to_contain_text("Changed Notes")


def test_tag_is_unique(page):
    "A second tag called Classic is refused"
    page.goto("/admin/library/tag/add/")
    fill(page, "Name:", "Classic")
    press(page, "Save")
    expect(page.get_by_text("There is a tag with this name already.")).to_be_visible()


def test_search_authors(page):
    "A search by address finds the author"
    page.goto("/admin/library/author/")
    search(page, "cleo@example.com")
    expect(page.locator("#result_list tbody tr")).to_have_count(1)
    expect(results(page)).to_contain_text("Cleo Marsh")


def test_add_another(page, unique):
    "Two tags that are added in a row are both listed"
    page.goto("/admin/library/tag/add/")
    fill(page, "Name:", f"First {unique}")
    press(page, "Save and add another")
    expect_message(page, f"First {unique}")
    fill(page, "Name:", f"Second {unique}")
    press(page, "Save")
    expect(results(page)).to_contain_text(f"Second {unique}")
    expect(results(page)).to_contain_text(f"First {unique}")
