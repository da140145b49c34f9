from tests.clients import eventually


def test_a_guests_purchase_verifies_their_review_and_staff_can_hide_it(staff, guest):
    sku = staff.new_product()
    guest.buy({sku: 1})
    guest.sign_up()
    written = guest.put(f"/products/{sku}/review", json={"rating": 4, "text": "ভালো <b>"})
    assert written.status_code == 201, written.text

    def page():
        return guest.get(f"/products/{sku}/reviews").json()

    (shown,) = eventually(lambda: [review for review in page()["items"] if review["verified"]])
    assert (shown["author"], shown["rating"], shown["text"]) == ("Rina", 4, "ভালো <b>")
    hidden = staff.put(f"/staff/reviews/{shown['id']}", json={"hidden": True})
    assert hidden.status_code == 200, hidden.text
    eventually(lambda: page()["count"] == 0)
