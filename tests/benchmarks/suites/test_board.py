"""The task board. Tests that read use Harbour, and those that write make their own tasks in Inbox."""

from playwright.sync_api import expect


def tasks(page):
    return page.get_by_role("list", name="Tasks").get_by_role("listitem")


def choose(page, label, option):
    page.get_by_role("combobox", name=label, exact=True).click()
    page.get_by_role("option", name=option).click()


def act_on(page, title, action):
    tasks(page).filter(has_text=title).get_by_role("button", name="Actions").click()
    page.get_by_role("menuitem", name=action).click()


def add(page, title, priority=None):
    page.get_by_role("button", name="New task").click()
    page.get_by_role("textbox", name="Title").fill(title)
    if priority:
        choose(page, "Priority", priority)
    page.get_by_role("button", name="Save").click()


def expect_toast(page, text):
    expect(page.get_by_text(text, exact=True)).to_be_visible()


def test_list(page):
    "Harbour lists its 16 tasks with their priorities"
    page.goto("/projects/Harbour")
    expect(tasks(page)).to_have_count(16)
    expect(tasks(page).filter(has_text="Check the ferry")).to_contain_text("High")


def test_search(page):
    "A search for crane leaves four tasks"
    page.goto("/projects/Harbour")
    page.get_by_role("searchbox", name="Search").fill("crane")
    expect(tasks(page)).to_have_count(4)
    expect(page.get_by_role("link", name="Paint the crane")).to_be_visible()


def test_add(page, unique):
    "A new task is listed, and a toast says so"
    page.goto("/projects/Inbox")
    add(page, f"Buy oars {unique}")
    expect_toast(page, "Task added")
    expect(page.get_by_role("link", name=f"Buy oars {unique}")).to_be_visible()


def test_add_with_priority(page, unique):
    "A new task keeps its High priority after a reload"
    page.goto("/projects/Inbox")
    add(page, f"Fix the leak {unique}", "High")
    expect_toast(page, "Task added")
    page.reload()
    expect(tasks(page).filter(has_text=f"Fix the leak {unique}")).to_contain_text("High")


def test_search_for_nothing(page):
    "A search that finds nothing says so"
    page.goto("/projects/Harbour")
    page.get_by_role("searchbox", name="Search").fill("zeppelin")
    expect(page.get_by_text("No tasks match")).to_be_visible()


def test_rename(page, unique):
    "A renamed task is listed under its new title"
    page.goto("/projects/Inbox")
    add(page, f"Draft {unique}")
    act_on(page, f"Draft {unique}", "Edit")
    page.get_by_role("textbox", name="Title").fill(f"Final {unique}")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("link", name=f"Final {unique}")).to_be_visible()


def test_filter(page):
    "Filtering by High priority leaves five tasks"
    page.goto("/projects/Harbour")
    choose(page, "Filter by priority", "High")
    expect(tasks(page)).to_have_count(5)


def test_sort(page):
    "Sorting by title puts Check the buoy first"
    page.goto("/projects/Harbour")
    choose(page, "Sort by", "Title")
    expect(tasks(page).first).to_contain_text("Check the buoy")


def test_tabs(page):
    "Four tasks are under Done, and twelve under Open"
    page.goto("/projects/Harbour")
    page.get_by_role("tab", name="Done").click()
    expect(tasks(page)).to_have_count(4)
    page.get_by_role("tab", name="Open").click()
    expect(tasks(page)).to_have_count(12)


def test_complete(page, unique):
    "A task that is ticked is done"
    page.goto("/projects/Inbox")
    add(page, f"Coil rope {unique}")
    done = tasks(page).filter(has_text=f"Coil rope {unique}").get_by_role("checkbox", name="Done")
    done.click()
    expect_toast(page, "Task completed")
    expect(done).to_be_checked()


def test_delete(page, unique):
    "A deleted task leaves the list"
    page.goto("/projects/Inbox")
    add(page, f"Scrap {unique}")
    act_on(page, f"Scrap {unique}", "Delete")
    page.get_by_role("alertdialog").get_by_role("button", name="Delete").click()
    expect_toast(page, "Task deleted")
    expect(page.get_by_role("list", name="Tasks")).not_to_contain_text(f"Scrap {unique}")


def test_duplicate(page, unique):
    "Duplicating a task lists its copy"
    page.goto("/projects/Inbox")
    add(page, f"Mend nets {unique}")
    act_on(page, f"Mend nets {unique}", "Duplicate")
    expect(page.get_by_role("link", name=f"Copy of Mend nets {unique}")).to_be_visible()


def test_details(page):
    "A task's page shows its title and comments"
    page.goto("/projects/Harbour")
    page.get_by_role("link", name="Wash the pier").click()
    expect(page.get_by_role("heading", name="Wash the pier")).to_be_visible()
    expect(page.get_by_role("list", name="Comments")).to_contain_text("Waiting for low tide")


def test_comment(page, unique):
    "A posted comment is shown under the task"
    page.goto("/tasks/17")
    page.get_by_role("textbox", name="Comment").fill(f"Forty metres {unique}")
    page.get_by_role("button", name="Post").click()
    expect(page.get_by_role("list", name="Comments")).to_contain_text(f"Forty metres {unique}")


def test_title_is_required(page):
    "A task with no title is refused"
    page.goto("/projects/Harbour")
    page.get_by_role("button", name="New task").click()
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("alert")).to_contain_text("A task needs a title")


def test_cancel_deleting(page):
    "Deleting asks first, and Cancel keeps the task"
    page.goto("/projects/Harbour")
    act_on(page, "Wash the ferry", "Delete")
    expect(page.get_by_role("alertdialog")).to_contain_text("Wash the ferry will be gone for good")
    page.get_by_role("button", name="Cancel").click()
    expect(page.get_by_role("link", name="Wash the ferry")).to_be_visible()


def test_archive(page, unique):
    "An archived task is listed under Archive"
    page.goto("/projects/Inbox")
    add(page, f"Old chart {unique}")
    act_on(page, f"Old chart {unique}", "Archive")
    expect_toast(page, "Task archived")
    page.get_by_role("link", name="Archive", exact=True).click()
    expect(page.get_by_role("heading", name="Archive")).to_be_visible()
    expect(page.get_by_role("link", name=f"Old chart {unique}")).to_be_visible()


def test_change_priority(page, unique):
    "A task whose priority is changed to Low shows it"
    page.goto("/projects/Inbox")
    add(page, f"Oil hinges {unique}")
    act_on(page, f"Oil hinges {unique}", "Edit")
    choose(page, "Priority", "Low")
    page.get_by_role("button", name="Save").click()
    expect(tasks(page).filter(has_text=f"Oil hinges {unique}")).to_contain_text("Low")


def test_editor_is_filled(page):
    "The editor opens with the task's title"
    page.goto("/projects/Harbour")
    act_on(page, "Wash the crane", "Edit")
    expect(page.get_by_role("textbox", name="Title")).to_have_value("Wash the crane")


def test_search_for_new(page, unique):
    "A search finds a task that was just added"
    page.goto("/projects/Inbox")
    add(page, f"Find me {unique}")
    expect_toast(page, "Task added")
    page.get_by_role("searchbox", name="Search").fill(f"Find me {unique}")
    expect(tasks(page)).to_have_count(1)
    expect(page.get_by_role("link", name=f"Find me {unique}")).to_be_visible()
