"""The limits on components, in messages and in modals."""

from .errors import require, require_count, require_text, require_unique

ROW, BUTTON, STRING_SELECT, TEXT_INPUT = 1, 2, 3, 4
SECTION, TEXT_DISPLAY, THUMBNAIL, GALLERY, FILE, SEPARATOR, CONTAINER, LABEL = 9, 10, 11, 12, 13, 14, 17, 18
FILE_UPLOAD, RADIO_GROUP, CHECKBOX_GROUP, CHECKBOX = 19, 21, 22, 23
SELECTS = {3, 5, 6, 7, 8}
INPUTS = SELECTS | {TEXT_INPUT, FILE_UPLOAD, RADIO_GROUP, CHECKBOX_GROUP, CHECKBOX}
IN_CONTAINER = {ROW, SECTION, TEXT_DISPLAY, GALLERY, FILE, SEPARATOR}
OPTION_COUNTS = {STRING_SELECT: (25, 1), RADIO_GROUP: (10, 2), CHECKBOX_GROUP: (10, 1)}


def walk(components):
    for component in components or []:
        yield component
        yield from walk(component.get("components"))
        yield from walk([component[key] for key in ("accessory", "component") if component.get(key)])


def check_message_components(components, v2):
    require_count(components, "top-level components", 40 if v2 else 5)
    _only(components, IN_CONTAINER | {CONTAINER} if v2 else {ROW}, "at the top of this message")
    everything = _check_all(components, in_row=SELECTS | {BUTTON})
    if v2:
        require_count(everything, "components", 40)
        displayed = "".join(each["content"] for each in everything if each["type"] == TEXT_DISPLAY)
        require_text(displayed, "the text displays together", 4000)


def check_modal(modal):
    require_text(modal.get("title"), "a modal's title", 45, 1)
    require_text(modal.get("custom_id"), "a modal's custom_id", 100, 1)
    components = require_count(modal.get("components"), "a modal's components", 5, 1)
    _only(components, {ROW, LABEL, TEXT_DISPLAY}, "at the top of a modal")
    for each in _check_all(components, in_row={TEXT_INPUT}):
        require(not each.get("disabled"), "a modal cannot hold a disabled component")
        if each["type"] == ROW:
            require_text(each["components"][0].get("label"), "a text input's label", 45, 1)
        if each["type"] in SELECTS | {FILE_UPLOAD, CHECKBOX_GROUP} and each.get("required") is not False:
            require(each.get("min_values") != 0, "a required field cannot have min_values 0")


def _only(components, types, where):
    for component in components:
        require(component.get("type") in types, f"component type {component.get('type')} is not allowed {where}")


def _check_all(components, in_row):
    everything = list(walk(components))
    for component in everything:
        _check(component, in_row)
    require_unique((each["custom_id"] for each in everything if each.get("custom_id")), "custom ids")
    taken = [each["id"] for each in everything if each.get("id")]
    require_unique(taken, "component ids")
    free = (number for number in range(1, 1000) if number not in taken)
    for component in everything:
        component["id"] = component.get("id") or next(free)
    return everything


def _check(component, in_row):
    kind, children = component.get("type"), component.get("components")
    if kind == ROW:
        _only(require_count(children, "a row's components", 5, 1), in_row, "in a row")
        require(len(children) == 1 or all(each["type"] == BUTTON for each in children), "only buttons share a row")
    elif kind == CONTAINER:
        _only(require_count(children, "a container's components", 40, 1), IN_CONTAINER, "in a container")
    elif kind == SECTION:
        _only(require_count(children, "a section's components", 3, 1), {TEXT_DISPLAY}, "in a section")
        _only([component.get("accessory") or {}], {BUTTON, THUMBNAIL}, "as an accessory")
    elif kind == LABEL:
        require_text(component.get("label"), "a label", 45, 1)
        require_text(component.get("description"), "a label's description", 100)
        _only([component.get("component") or {}], INPUTS, "in a label")
        require(not component["component"].get("label"), "an input inside a label has no label of its own")
    elif kind == TEXT_DISPLAY:
        require_text(component.get("content"), "a text display", 4000, 1)
    elif kind == GALLERY:
        require_count(component.get("items"), "gallery items", 10, 1)
    elif kind == BUTTON:
        _check_button(component)
    elif kind in INPUTS:
        _check_input(component)


def _check_button(button):
    require(button.get("style") in range(1, 7), "a button needs a style")
    require_text(button.get("label"), "a button's label", 80)
    if button["style"] == 6:
        require(button.get("sku_id"), "a premium button needs a sku_id")
        return
    require(button.get("label") or button.get("emoji"), "a button needs a label or an emoji")
    require(not (button.get("url") and button.get("custom_id")), "a button has a url or a custom_id, not both")
    if button["style"] == 5:
        require_text(button.get("url"), "a link button's url", 512, 1)
    else:
        require_text(button.get("custom_id"), "custom_id", 100, 1)


def _check_input(field):
    kind = field["type"]
    require_text(field.get("custom_id"), "custom_id", 100, 1)
    require_text(field.get("placeholder"), "a placeholder", 100 if kind == TEXT_INPUT else 150)
    if kind == TEXT_INPUT:
        least, most = field.get("min_length") or 0, field.get("max_length") or 4000
        require(0 <= least <= most <= 4000, "a text input takes at most 4000 characters")
        require_text(field.get("value"), "a text input's value", most)
        return
    ceiling = 25 if kind in SELECTS else 10
    if kind in OPTION_COUNTS:
        options = require_count(field.get("options"), "options", *OPTION_COUNTS[kind])
        for option in options:
            require_text(option.get("label"), "an option's label", 100, 1)
            require_text(option.get("value"), "an option's value", 100, 1)
            require_text(option.get("description"), "an option's description", 100)
        require_unique((option["value"] for option in options), "option values")
        require_count([each for each in options if each.get("default")], "default options", pick_range(field)[1])
        ceiling = len(options)
    least, most = pick_range(field)
    require(0 <= least <= most <= ceiling, f"min_values {least} and max_values {most} must fit within {ceiling}")


def pick_range(field):
    least, most = field.get("min_values"), field.get("max_values")
    usual_most = len(field["options"]) if field["type"] == CHECKBOX_GROUP else 1
    return 1 if least is None else least, most or usual_most
